from dataclasses import replace
from datetime import datetime

from hailmap.advice.building import fit
from hailmap.evaluation.hits import hit_rate
from hailmap.features.activity import read_activity
from hailmap.features.city import City
from hailmap.models.busiest import Busiest
from hailmap.progress import silent
from hailmap.settings import Settings


def test_on_later_days_the_network_is_no_worse_than_the_busiest_areas(cabspotting):
    activity = read_activity(cabspotting, Settings())
    assert activity.tally.rows == 8_032_689
    cut = activity.clock.seconds(datetime(2008, 5, 27))
    city, later = City(activity.before(cut)), activity.since(cut)
    model = fit(city, Settings())
    busiest = replace(model, demand=Busiest.fit(city.task, Settings(), silent))
    assert hit_rate(model, later) >= hit_rate(busiest, later) > 0.2
