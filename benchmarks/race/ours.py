"""Each stage as hailmap does it. Imports are local, as some stages time the whole process."""

import time
from itertools import islice

import numpy as np
import work

RATE = 0.003
TINY = 2.0**-20


def groups_of(data):
    from hailmap.models.deepfm.network import field_group
    from hailmap.models.deepfm.stc import slot_fields

    count = work.sizes(data)
    return {
        "driver": field_group(np.arange(count["driver"])),
        "slot": slot_fields(),
        "place": field_group(np.arange(count["place"]), numbers=data["attributes"]),
    }


def training(folder, device="cpu"):
    import jax

    from hailmap.models.deepfm.devices import device_named
    from hailmap.models.deepfm.examples import Examples, TrainingSet
    from hailmap.models.deepfm.network import Network
    from hailmap.models.deepfm.training import EPOCH_EXAMPLES, TrainingOptions, epochs

    data = work.city(folder)
    (found, label), (check, truth) = work.rows(data), work.rows(data, later=True)

    def draw(chosen, _):
        rows = {name: values[chosen, None] for name, values in found.items()}
        return Examples(rows, np.zeros((len(chosen), 1)), label[chosen, None])

    examples = TrainingSet(groups_of(data), len(label), draw)
    options = TrainingOptions(
        "squared", work.EMBEDDING, work.LAYERS, 1, 0, device, learning_rate=RATE
    )
    device_named(device)

    def fit():
        count = max(len(label) // EPOCH_EXAMPLES, 1)
        *_, state = islice(epochs(examples, options, work.BATCH), count)
        return Network.of(jax.device_get(state.average), examples.groups)

    seconds, network = work.timed(fit)
    return {"seconds": seconds, "loss": float(np.mean((network.logits(check) - truth) ** 2))}


def same_network(data):
    """The peers keep attributes out of the FM, so here their embeddings are all but zero."""
    from hailmap.models.deepfm.network import HEAD, Network, initial_weights

    given, groups = work.network(data), groups_of(data)
    weights = initial_weights(groups, work.EMBEDDING, work.LAYERS, np.random.default_rng(0))
    tables = [
        np.column_stack([table @ linear, table])
        for table, linear in zip(given["embeddings"].values(), given["linear"], strict=True)
    ]
    first, dense = np.split(given["layers"][0].T, [-work.ATTRIBUTES])
    first = first.reshape(len(tables), work.EMBEDDING, -1)
    for name, own in {"driver": slice(1), "slot": slice(1, 4), "place": slice(4, 5)}.items():
        weights[name] |= {"ids": np.vstack(tables[own]), "first": first[own]}
    weights["place"]["numbers"][:] = TINY * (np.arange(1 + work.EMBEDDING) == 1)
    numeric = np.repeat(dense[:, None] / TINY, work.EMBEDDING, 1)
    weights["place"]["first"] = np.vstack([first[4:], numeric])
    weights[HEAD] |= {"w0": given["layers"][1].T, "w1": given["layers"][2].T}
    return Network.of(weights, groups)


def scoring(folder, device="cpu"):
    from hailmap.models.deepfm.devices import device_named
    from hailmap.models.deepfm.score_table import table_logits

    data = work.city(folder)
    network, drivers = same_network(data), work.table_drivers(data, work.TABLE_ROWS)
    places = np.arange(len(data["attributes"]))
    device_named(device)
    seconds, table = work.timed(lambda: table_logits(network, drivers, places, device))
    return {"rows_a_second": table.size / seconds, "sample": table[0].ravel()[::97].tolist()}


def matrices(_, device="cpu"):
    """The best rate of large float32 matrix products, in floating-point operations a second."""
    import jax

    size = 2048 if device == "cpu" else 8192
    x = jax.device_put(np.ones((size, size), np.float32), jax.devices(device)[0])
    seconds = min(work.timed(lambda: (x @ x).block_until_ready())[0] for _ in range(20))
    return {"flops": 2 * size**3 / seconds}


def recommending(folder, goal):
    from datetime import UTC, datetime

    import hailmap

    model = hailmap.load(folder / "model.hailmap")

    def ask(lat, lon, seconds):
        model.recommend(lat, lon, datetime.fromtimestamp(seconds, UTC), model.drivers[0], goal=goal)

    return work.latencies(ask, work.city(folder))


def spreading(folder):
    """All ask in one round, of a model that has kept no routes yet."""
    import polars as pl

    import hailmap

    cabs = pl.read_csv(folder / "queries.csv", n_rows=5000).with_columns(pl.first("time"))
    hailmap.load(folder / "model.hailmap").recommend_many(cabs[:2], spread=True)
    model = hailmap.load(folder / "model.hailmap")
    return {"seconds": work.timed(lambda: model.recommend_many(cabs, spread=True))[0]}


def demand(folder):
    """What `hailmap.build` does for `demand`: it leaves out only points and waits."""
    import polars as pl

    from hailmap.advice.points import Points
    from hailmap.features.activity import Detail
    from hailmap.learning.build import assembled, fit_demand, read_city
    from hailmap.progress import silent
    from hailmap.settings import Settings

    city = read_city(folder / "earlier.csv", None, Settings(), silent, Detail.NONE)
    scorer = fit_demand(city, Settings())
    ended, data = time.time(), work.city(folder)
    model = assembled(city, Settings(), scorer, Points.none(len(city.areas)))
    cabs = pl.DataFrame({name: data[f"cab_{name}"] for name in ("lat", "lon", "time")})
    answers = model.recommend_many(cabs, top=work.TOP).drop_nulls("area")
    tiling = model.areas.tiling
    true = pl.Series(tiling.names(tiling.locate(data["next_lat"], data["next_lon"])))
    return {"ended": ended, "hits": (answers["area"] == true[answers["query"]]).sum() / len(true)}


if __name__ == "__main__":
    work.main(globals())
