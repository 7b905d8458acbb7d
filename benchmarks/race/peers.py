"""Each stage as the peers do it. This runs in their own environment."""

import time
from unittest import mock

import numpy as np
import pandas as pd
import work

RATE, DEMAND_RATE, DEMAND_BATCH, NEGATIVES, MAX_EPOCHS = 0.003, 0.01, 4096, 7, 6
CANDIDATES, PREDICT_BATCH = 400, 4096
PEER_TABLE_ROWS = 3_000_000


def cleaned_trips(path, data):
    import transbigdata as tbd

    fixes = pd.read_csv(path, engine="pyarrow", dtype={"driver": "category"})
    fixes["driver"], names = fixes["driver"].cat.codes, fixes["driver"].cat.categories
    fixes["time"] = pd.to_datetime(fixes["time"], unit="s")
    fixes = tbd.clean_outofbounds(fixes, data["bounds"].tolist(), ["lon", "lat"])
    # Its limits on distance and angle would drop good fixes that are a minute apart.
    fixes = tbd.traj_clean_drift(
        fixes, ["driver", "time", "lon", "lat"], speedlimit=200, dislimit=None, anglelimit=None
    )
    fixes = tbd.clean_taxi_status(fixes, ["driver", "time", "occupied"], timelimit=90)
    return tbd.taxigps_to_od(fixes, ["driver", "time", "lon", "lat", "occupied"]), names


def trips(folder):
    found, names = cleaned_trips(folder / "fixes.csv", work.city(folder))
    found.assign(driver=names[found["driver"]]).to_parquet(folder / "peer-trips.parquet")
    return {}


def deepctr(sizes, layers, rate, device, dense=work.ATTRIBUTES, task="regression"):
    import torch

    # On import it starts a thread that asks PyPI for its latest version.
    with mock.patch("threading.Thread"):
        import deepctr_torch  # noqa: F401
    from deepctr_torch.inputs import DenseFeat, SparseFeat
    from deepctr_torch.models import DeepFM

    columns = [SparseFeat(name, size, work.EMBEDDING) for name, size in sizes.items()]
    columns.append(DenseFeat("numbers", dense))
    model = DeepFM(columns, columns, dnn_hidden_units=layers, task=task, device=device)
    adam = torch.optim.Adam(model.parameters(), rate, fused=True)
    model.compile(adam, "mse" if task == "regression" else "binary_crossentropy")
    return model


def rechub(sizes, device):
    from torch_rechub.basic.features import DenseFeature, SparseFeature
    from torch_rechub.models.ranking import DeepFM

    sparse = [SparseFeature(name, size, work.EMBEDDING) for name, size in sizes.items()]
    deep = [*sparse, DenseFeature("numbers", work.ATTRIBUTES)]
    return DeepFM(deep, sparse, {"dims": list(work.LAYERS)}).to(device)


def inputs(data, found):
    ids = {name: x.astype(np.float32) for name, x in work.fields(found).items()}
    return ids | {"numbers": data["attributes"][found["place"]]}


def tensors(arrays, device):
    import torch

    return {name: torch.from_numpy(x).to(device) for name, x in arrays.items()}


def predicted(model, arrays, device):
    import torch

    if hasattr(model, "predict"):
        return lambda: model.predict(arrays, PREDICT_BATCH).ravel()
    ready, size = tensors(arrays, device), PREDICT_BATCH * (1 if device == "cpu" else 64)

    @torch.inference_mode()
    def predict():
        starts = range(0, len(arrays["place"]), size)
        parts = [model.eval()({k: x[n : n + size] for k, x in ready.items()}) for n in starts]
        return torch.cat(parts).cpu().numpy()

    return predict


def training(folder, peer, device="cpu"):
    import torch

    data = work.city(folder)
    (found, label), (check, truth) = work.rows(data), work.rows(data, later=True)
    x = inputs(data, found)
    if peer == "DeepCTR-Torch":
        model = deepctr(work.sizes(data), work.LAYERS, RATE, device)
        seconds, _ = work.timed(lambda: model.fit(x, label, work.BATCH, verbose=0, shuffle=False))
    else:
        model, x = rechub(work.sizes(data), device), tensors(x | {"label": label}, device)
        adam = torch.optim.Adam(model.parameters(), RATE, fused=True)

        def fit():
            for first in range(0, len(label), work.BATCH):
                batch = {name: values[first : first + work.BATCH] for name, values in x.items()}
                loss = torch.nn.functional.mse_loss(model(batch), batch["label"])
                adam.zero_grad()
                loss.backward()
                adam.step()
            return loss.item()

        seconds, _ = work.timed(fit)
    loss = np.mean((predicted(model, inputs(data, check), device)() - truth) ** 2)
    return {"seconds": seconds, "loss": float(loss)}


def loaded(data, peer, device):
    """The peer's model with the weights of `work.network`."""
    import torch

    given = work.network(data)
    tables = given["embeddings"]
    if peer == "DeepCTR-Torch":
        model = deepctr(work.sizes(data), work.LAYERS, RATE, device)
        layers = ["dnn.linears.0", "dnn.linears.1", "dnn_linear"]
        values = {f"embedding_dict.{name}": table for name, table in tables.items()}
        for (name, table), linear in zip(tables.items(), given["linear"], strict=True):
            values[f"linear_model.embedding_dict.{name}"] = table @ linear[:, None]
    else:
        model, layers = rechub(work.sizes(data), device), ["mlp.mlp.0", "mlp.mlp.4", "mlp.mlp.8"]
        values = {f"embedding.embed_dict.{name}": table for name, table in tables.items()}
        values["linear.fc"] = given["linear"].reshape(1, -1)
    values |= zip(layers, given["layers"], strict=True)
    for name, parameter in model.named_parameters():
        owner, _, part = name.rpartition(".")
        if part == "weight" and owner in values:
            parameter.data = torch.from_numpy(values[owner]).to(device)
        elif part == "bias" or owner == "linear_model":
            parameter.data.zero_()
    return model


def scoring(folder, peer, device="cpu"):
    data = work.city(folder)
    drivers = work.table_drivers(data, PEER_TABLE_ROWS)
    grid = np.meshgrid(drivers, range(work.SLOTS), range(len(data["attributes"])), indexing="ij")
    found = dict(zip(("driver", "slot", "place"), (x.ravel() for x in grid), strict=True))
    seconds, scores = work.timed(predicted(loaded(data, peer, device), inputs(data, found), device))
    logits = scores if peer == "DeepCTR-Torch" else np.log(scores / (1 - scores))
    sample = logits[: grid[0][0].size : 97].tolist()
    return {"rows_a_second": len(scores) / seconds, "sample": sample}


def recommending(folder):
    """Only `predict` is timed, on a network of hailmap's default size."""
    data = work.city(folder)
    model, seconds = deepctr(work.sizes(data), data["layers"].tolist(), RATE, "cpu"), []

    def ask(lat, lon, _):
        place = np.flatnonzero(work.metres(lat, lon, data["lat"], data["lon"]) <= work.RADIUS_M)
        if len(place):
            x = inputs(data, {"driver": 0 * place, "slot": 0 * place, "place": place})
            seconds.append(work.timed(predicted(model, x, "cpu"))[0])

    work.latencies(ask, data)
    return {"seconds": float(np.median(seconds))}


def demand(folder, wanted):
    """The main fields of hailmap's `demand`, trained to the wanted hit rate or `MAX_EPOCHS`.

    The clock stops while the hit rate is checked.
    """
    import transbigdata as tbd

    data, rng = work.city(folder), np.random.default_rng(0)
    found, _ = cleaned_trips(folder / "earlier.csv", data)
    grid = tbd.area_to_params(data["bounds"].tolist(), accuracy=300)
    grid |= {"slon": float(data["lon"][0]), "slat": float(data["lat"][0])}

    def cells(lon, lat):
        column, row = tbd.GPS_to_grid(pd.Series(lon), pd.Series(lat), grid)
        return np.asarray(column) * 100_000 + np.asarray(row)

    def slots(times):
        local = pd.DatetimeIndex(times).tz_localize("UTC").tz_convert(str(data["timezone"]))
        return np.asarray(local.hour + 24 * (local.day_of_week >= 5))

    found["cell"] = cells(found["slon"], found["slat"])
    found["minutes"] = (found["etime"] - found["stime"]).dt.total_seconds() / 60
    areas = found.groupby("cell").agg(count=("cell", "size"), minutes=("minutes", "mean"))
    column = np.rint(areas.index / 100_000).astype(int)
    lon, lat = map(np.asarray, tbd.grid_to_centre([column, areas.index - column * 100_000], grid))
    numbers = np.column_stack([np.log1p(areas["count"]), np.log1p(areas["minutes"]), lat, lon])
    numbers = (numbers - numbers.mean(0)) / numbers.std(0)
    before = found.groupby("driver")[["etime", "elon", "elat"]].shift()
    searched = (found["stime"] - before["etime"]).dt.total_seconds().between(45, 7200)
    found, before = found[searched], before[searched]
    origins = pd.Index(np.unique(cells(before["elon"], before["elat"])))
    sizes = {"hour": 24, "slot": 48, "place": len(areas), "origin": len(origins) + 1, "ring": 41}

    def described(cab_lat, cab_lon, slot, place):
        away = work.metres(cab_lat, cab_lon, lat[place], lon[place])
        ids = {"hour": slot % 24, "slot": slot, "place": place, "ring": np.minimum(away // 100, 40)}
        ids["origin"] = origins.get_indexer(cells(cab_lon, cab_lat)) + 1
        return ids | {"numbers": np.column_stack([numbers[place], np.log1p(away / 200)])}

    def hit_rate():
        cab_lat, cab_lon = data["cab_lat"][:, None], data["cab_lon"][:, None]
        cab, place = np.nonzero(work.metres(cab_lat, cab_lon, lat, lon) <= work.RADIUS_M)
        slot = slots(pd.to_datetime(data["cab_time"], unit="s"))
        x = described(cab_lat[cab, 0], cab_lon[cab, 0], slot[cab], place)
        with torch.inference_mode():
            columns = np.column_stack([x[name] for name in model.feature_index])
            parts = torch.from_numpy(columns).float().split(PREDICT_BATCH)
            score = torch.cat([model.eval()(part) for part in parts]).numpy().ravel()
        best = pd.DataFrame({"cab": cab, "cell": areas.index[place], "score": score})
        best = best.sort_values("score", ascending=False).groupby("cab").head(work.TOP)
        true = cells(data["next_lon"], data["next_lat"])
        return float((best["cell"] == true[best["cab"]]).sum() / len(true))

    import torch
    from scipy.spatial import KDTree

    model = deepctr(sizes, data["layers"].tolist(), DEMAND_RATE, "cpu", 5, "binary")
    flat = [1, np.cos(np.radians(lat[0]))]
    tree = KDTree(np.column_stack([lat, lon]) * flat)
    drops, count = before[["elat", "elon"]].to_numpy() * flat, min(CANDIDATES, len(areas))
    near, picked = tree.query(drops, count, workers=-1)[1], areas.index.get_indexer(found["cell"])
    usable, checking = (near == picked[:, None]).any(1), 0
    near, picked, found, before = near[usable], picked[usable], found[usable], before[usable]
    for epoch in range(1, MAX_EPOCHS + 1):  # noqa: B007
        rivals = np.take_along_axis(
            near, rng.integers(near.shape[1], size=(len(near), NEGATIVES)), 1
        )
        place = np.column_stack([picked, rivals]).ravel()
        cabs = before["elat"], before["elon"], slots(found["stime"])
        x = described(*(np.repeat(np.asarray(v), 1 + NEGATIVES) for v in cabs), place)
        model.fit(x, np.arange(len(place)) % (1 + NEGATIVES) == 0, DEMAND_BATCH, verbose=0)
        ended = time.time() - checking
        seconds, hits = work.timed(hit_rate)
        checking += seconds
        if hits >= float(wanted):
            break
    return {"ended": ended, "hits": hits, "epochs": epoch}


if __name__ == "__main__":
    work.main(globals())
