import random

import polars as pl
import pytest

from hailmap.errors import InputError
from hailmap.reading.formats.frame import FrameTable
from hailmap.reading.inputs import open_inputs
from hailmap.reading.layout.by_name import FIX_ROLES, TRIP_ROLES, named_roles
from hailmap.reading.parse.names import datum_of, end_of, looks_like, meaning_of, words_of
from hailmap.reading.queries import read_queries
from hailmap.settings import Reading

CELLS = {
    "time": "2024-05-17 14:0{}:00",
    "date": "2024-05-1{}",
    "lat": "30.6{}1",
    "lon": "104.0{}1",
    "position": "POINT(104.0{}1 30.6)",
    "duration": "48{}",
}
# Each header lists its columns, as ROLE=NAME for those that must be taken.
TRIP_HEADERS = {
    "New York 2009": "vendor_name,start_time=Trip_Pickup_DateTime,end_time=Trip_Dropoff_DateTime,"
    "Passenger_Count,distance=Trip_Distance,start_lon=Start_Lon,start_lat=Start_Lat,Rate_Code,"
    "store_and_forward,end_lon=End_Lon,end_lat=End_Lat,Payment_Type,fare=Fare_Amt,surcharge,"
    "mta_tax,Tip_Amt,Tolls_Amt,Total_Amt",
    "New York 2013": "medallion,driver=hack_license,vendor_id,store_and_fwd_flag,"
    "start_time=pickup_datetime,end_time=dropoff_datetime,duration=trip_time_in_secs,"
    "distance=trip_distance,start_lon=pickup_longitude,start_lat=pickup_latitude",
    "New York yellow": "VendorID,start_time=tpep_pickup_datetime,end_time=tpep_dropoff_datetime,"
    "RatecodeID,start_zone=PULocationID,end_zone=DOLocationID,fare=fare_amount,extra,tip_amount,"
    "tolls_amount,total_amount,Airport_fee",
    "New York for hire": "hvfhs_license_num,dispatching_base_num,originating_base_num,"
    "request_datetime,on_scene_datetime,start_time=pickup_datetime,end_time=dropOff_datetime,"
    "start_zone=PUlocationID,distance=trip_miles,duration=trip_time,fare=base_passenger_fare,"
    "tolls,sales_tax,tips,driver_pay,shared_request_flag",
    "Chicago": "Trip ID,driver=Taxi ID,start_time=Trip Start Timestamp,end_time=Trip End Timestamp,"
    "duration=Trip Seconds,distance=Trip Miles,Pickup Census Tract,"
    "start_zone=Pickup Community Area,fare=Fare,Tips,Trip Total,Company,"
    "start_lat=Pickup Centroid Latitude,end_position=Dropoff Centroid  Location",
    "Washington": "OBJECTID,PROVIDERNAME,fare=FAREAMOUNT,GRATUITYAMOUNT,EXTRAFAREAMOUNT,"
    "TOTALAMOUNT,ORIGINCITY,ORIGINSTATE,distance=MILEAGE,"
    "duration=DURATION,start_lat=ORIGIN_BLOCK_LATITUDE,"
    "ORIGIN_BLOCKNAME,end_lon=DESTINATION_BLOCK_LONG,start_time=ORIGINDATETIME_TR,"
    "end_time=DESTINATIONDATETIME_TR",
    "RideAustin": "end_time=completed_on,distance=distance_travelled,end_lat=end_location_lat,"
    "start_time=started_on,driver_rating,rider_id,driver=active_driver_id,requested_car_category,"
    "start_lon=start_location_long,base_fare,fare=total_fare,rate_per_mile,time_fare,"
    "distance_fare,driver_accepted_on,driver_reached_on,created_date,dispatch_location_lat",
    "Uber": "city,product_type,request_time,request_lat,start_time=begin_trip_time,"
    "start_lat=begintrip_lat,end_lon=Dropoff Lng,distance=Distance (miles),fare_currency,"
    "fare=fare_amount",
    "MDS": "provider_id,device_id,driver=vehicle_id,vehicle_type,duration=trip_duration,"
    "distance=trip_distance,start_time=start_time,publication_time,fare=actual_cost",
    "nested": "driver=driver.id,driver.rating,start_lat=pickup.location.lat,end_time=dropoff.time,"
    "fare=fare.amount,fare.currency,estimated_pickup_time,time_to_destination",
    "from and to": "start_time=time_from,end_time=time_to,fare=final_price,distance=hired_km,"
    "vacant_km,start_position=origin,end_position=destination,source",
    "UTC beside local": "start_time_local,start_time=start_time_utc",
    "Spanish": "driver=id_conductor,start_time=fecha_hora_inicio,end_time=Hora de llegada,"
    "start_lat=latitud_origen,end_lon=longitud_destino,distance=distancia_km,fare=importe_total",
    "Portuguese": "driver=id_do_motorista,start_time=hora_do_embarque,start_date=data_do_embarque,"
    "end_lat=latitude_destino,duration=Duração (min),fare=valor_da_corrida",
    "French": "driver=Chauffeur,start_time=Heure de départ,end_time=Heure d'arrivée,"
    "start_lat=latitude_depart,fare=Prix de la course",
    "German": "driver=FahrerNr,start_time=Abfahrtszeit,end_time=Ankunftszeit,end_lat=Zielbreite,"
    "duration=Fahrzeit,distance=Fahrstrecke,fare=Fahrpreis,Wartezeit",
    "Russian": "driver=ID водителя,start_time=Время начала поездки,end_lat=Широта высадки,"
    "fare=Стоимость поездки",
    "Chinese": "driver=車牌號碼,start_time=上車時間,end_lon=下车经度,"
    "distance=里程(公里),空驶里程,fare=車資",
    "Japanese": "driver=乗務員コード,start_time=乗車日時,end_lat=降車緯度,"
    "distance=走行距離,fare=運賃",
    "Korean": "driver=차량번호,start_time=승차일시,end_lon=하차X좌표,distance=주행거리,fare=요금",
}
FIX_HEADERS = {
    "Traccar": "id,driver=deviceId,protocol,serverTime,deviceTime,time=fixTime,valid,lat=latitude,"
    "lon=longitude,speed,course,attributes.totalDistance,occupied=attributes.occupied",
    "other states": "driver=unit_id,time=ts,gps_status,acc_status,engine_state,time_zone,lat_error",
    "a light": "driver=VehicleID,gpsvalid,lat=lat,lon=lon,vacant=for_hire_light,engine_acc",
    "an empty cab": "driver=cab_no,vacant=is_empty,seats_available,order=trip_uuid",
    "a state in numbers": "driver=driver_id,driver_uuid,order=order_id,vehicle_status,trip_state",
    "two unknown ends": "board_lat,board_lon,alight_lat,alight_lon,request_lat",
    "one unknown prefix": "lat=snapped_lat,lon=snapped_lon,occupied=seat_occupied,birth_date",
    "two pairs": "lon_raw,lat=lat,gps_lon,lon=lng,gps_lat,lat_raw",
}
LANGUAGES = [
    ("Matrícula,Fecha y hora,Latitud,Longitud,Estado del taxi", "Libre", "Ocupado"),
    ("placa,data_hora,latitude,longitude,situação", "livre", "ocupado"),
    ("Véhicule,Horodatage,Latitude,Longitude,État", "libre", "OCCUPE"),
    ("Fahrzeugnummer,Zeitstempel,Breitengrad,Längengrad,Besetzt", "nein", "ja"),
    ("targa,data_ora,latitudine,longitudine,stato", "libero", "occupato"),
    ("kenteken,tijdstip,breedtegraad,lengtegraad,vrij", "ja", "nee"),
    ("ID pojazdu,Czas,Szerokość geograficzna,Długość geograficzna,Stan", "wolny", "zajęty"),
    ("Госномер,Дата и время,Широта,Долгота,Статус", "свободен", "занят"),
    ("PLAKA,TARİH SAAT,ENLEM,BOYLAM,DURUM", "BOŞ", "DOLU"),
    ("车牌号码,GPS时间,纬度,经度,空车状态", "是", "否"),
    ("車號,定位時間,緯度,經度,載客狀態", "空車", "載客"),
    ("車両番号,日時,緯度,経度,状態", "空車", "実車"),
    ("차량번호,일시,위도,경도,상태", "빈차", "승차"),
]


@pytest.fixture
def read(tmp_path):
    def read(*lines, **options):
        (tmp_path / "day.csv").write_text("\n".join(lines), "utf-8")
        return pl.concat(open_inputs(tmp_path, Reading(**options)).batches())

    return read


@pytest.mark.parametrize("source", [*TRIP_HEADERS, *FIX_HEADERS])
def test_a_header_gives_the_same_roles_in_any_order(source):
    columns = [one.rpartition("=")[::2] for one in (TRIP_HEADERS | FIX_HEADERS)[source].split(",")]
    for seed in range(3):
        random.Random(seed).shuffle(columns)
        names = tuple(name for _, name in columns)
        cells = {
            name: [CELLS.get(role.rpartition("_")[2], "{}").format(at + row) for row in (0, 1)]
            for at, (role, name) in enumerate(columns)
        }
        table = FrameTable("day", pl.LazyFrame(cells), names)
        roles = named_roles(table, TRIP_ROLES if source in TRIP_HEADERS else FIX_ROLES)
        found = {role: names[int(column) - 1] for role, column in roles.items()}
        assert found == {role: name for role, name in columns if role}


@pytest.mark.parametrize(("header", "vacant", "occupied"), LANGUAGES)
def test_fixes_in_other_languages(read, header, vacant, occupied):
    fixes = read(
        header, f"A,1700000000,41.881,12.481,{vacant}", f"A,1700000060,41.882,12.482,{occupied}"
    )
    assert fixes.select("driver", "time", "lat", "lon", "status").rows() == [
        ("A", 1700000000, 41.881, 12.481, 0),
        ("A", 1700000060, 41.882, 12.482, 1),
    ]


@pytest.mark.parametrize(
    "name",
    [
        *("driver_rating", "fare_currency", "tip_amount", "request_time", "vehicle_type", "delay"),
        *("platform", "plateau", "pickup_distance", "price_per_km", "is_taxi", "not_empty", "lat1"),
        *("Fare (estimated)", "payment_status", "pickup_time_min", "on", "lat " * 1000, ""),
    ],
    ids=lambda name: name[:20],
)
def test_look_alikes_have_no_role(name):
    assert meaning_of(name) is None


def test_what_else_a_name_says():
    assert words_of("ORIGINDATETIME_TR") == ["origin", "datetime", "tr"]
    assert words_of("GPSTimeUTC") == ["gps", "time", "utc"]
    assert words_of("里程(公里)") == ["里程", "公里"]
    assert [end_of(name) for name in ("pickup_spot", "Ziel", "spot")] == ["start", "end", None]
    assert [datum_of(name) for name in ("GCJ-02 lng", "百度经度", "lng")] == ["gcj02", "bd09", None]
    assert looks_like("earner_state", "occupied")
    assert not looks_like("statement", "occupied")


@pytest.mark.parametrize(
    "names",
    [
        "end_spot_lat,end_spot_lng,start_spot_lng,start_spot_lat",
        "dest_north,dest_east,origin_east,origin_north",
        "dropoff_a,dropoff_b,c,e",
    ],
)
def test_names_outrank_the_order_of_columns(read, names):
    trips = read(
        f"started_on,completed_on,{names}", "1700000000,1700000600,30.251,-97.716,-97.735,30.266"
    )
    assert trips.select("start_lat", "end_lon").row(0) == (30.266, -97.716)


def test_names_that_tie_are_refused_only_if_they_differ(read):
    header = "start_time,end_time,start_lat,start_lon,end_lat,end_lon,gross_fare,net_fare"
    trip = "1700000000,1700000600,30.266,-97.735,30.251,-97.716"
    assert read(header, f"{trip},7.5,7.5")["fare"][0] == 7.5
    with pytest.raises(InputError, match=r"'gross_fare'.*'net_fare'.*--columns fare="):
        read(header, f"{trip},7.5,6.0")


@pytest.mark.parametrize(
    ("names", "options", "datum"),
    [
        ("gcj02_lng,gcj02_lat,a,b", {}, "gcj02"),
        ("lngBD09,latBD09,a,b", {}, "bd09"),
        ("lon_wgs84,lat_wgs84,lon,lat", {"datum": "gcj02"}, "wgs84"),
        ("gcj02_lng,gcj02_lat,bd09_lon,wgs84_lat", {}, "gcj02"),
        ("bd09_lng,bd09_lat,wgs84_lng,wgs84_lat", {"columns": "lat=bd09_lat"}, "bd09"),
        ("lng_gcj02,lat,a,b", {"datum": "gcj02"}, "gcj02"),
    ],
)
def test_a_datum_in_the_header_is_obeyed(read, names, options, datum):
    fix = "A,1700000000,1,104.053,30.648,104.1,30.7"
    expected = read("driver,time,status,lon,lat,a,b", fix, datum=datum)
    assert read(f"driver,time,status,{names}", fix, **options).equals(expected)


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ("gcj02_lng,bd09_lat", {}, "do not name the same datum"),
        ("gcj02_lng,lat", {}, "do not name the same datum"),
        ("gcj02_lng,gcj02_lat", {"datum": "bd09"}, "--datum is bd09"),
    ],
)
def test_datums_that_disagree_are_refused(read, names, options, message):
    with pytest.raises(InputError, match=message):
        read(f"driver,time,status,{names}", "A,1700000000,1,104.053,30.648", **options)


def test_a_datum_in_the_header_of_queries_is_obeyed():
    queries = pl.DataFrame(
        {"time": [1700000000], "gcj02_lat": [30.64855], "gcj02_lng": [104.053474]}
    )
    with pytest.raises(InputError, match="Give --query-datum gcj02"):
        read_queries(queries, "Asia/Shanghai", Reading())
    assert read_queries(queries, "Asia/Shanghai", Reading(), datum="gcj02")["lat"][0] == 30.64855
    both = read_queries(queries.with_columns(lat=30.651, lon=104.051), "Asia/Shanghai", Reading())
    assert both.select("lat", "lon").row(0) == pytest.approx((30.651, 104.051), abs=1e-5)
