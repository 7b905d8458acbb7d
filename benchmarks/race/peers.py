"""The stages as the peers do them. This runs in their own environment.

Imports are local, as the stages that find trips time the whole process.
"""

import copy
import math
from pathlib import Path
from unittest import mock

import numpy as np
import tuning
import work


def duckdb_trips(folder):
    import duckdb

    duckdb.read_csv(str(folder / "fixes.csv")).create_view("fixes")
    found = duckdb.sql(Path(__file__).with_name("trips.sql").read_text())
    found.write_parquet(str(folder / "DuckDB.parquet"))
    return {}


def transbigdata_trips(folder):
    import pandas as pd
    import transbigdata as tbd

    fixes = pd.read_csv(folder / "fixes.csv", engine="pyarrow", dtype={"driver": "category"})
    fixes["driver"], names = fixes["driver"].cat.codes, fixes["driver"].cat.categories
    fixes["time"] = pd.to_datetime(fixes["time"], unit="s")
    fixes = tbd.clean_outofbounds(fixes, work.city(folder)["bounds"].tolist(), ["lon", "lat"])
    # Its limits on distance and angle would drop good fixes that are a minute apart.
    fixes = tbd.traj_clean_drift(
        fixes, ["driver", "time", "lon", "lat"], speedlimit=200, dislimit=None, anglelimit=None
    )
    fixes = tbd.clean_taxi_status(fixes, ["driver", "time", "occupied"], timelimit=90)
    found = tbd.taxigps_to_od(fixes, ["driver", "time", "lon", "lat", "occupied"])
    start_s = found["stime"].astype("datetime64[s]").astype(int)
    found = found.assign(driver=names[found["driver"]], start_s=start_s)
    found.to_parquet(folder / "TransBigData.parquet")
    return {}


def deepctr(data, device):
    # On import it starts a thread that asks PyPI for its latest version.
    with mock.patch("threading.Thread"):
        import deepctr_torch  # noqa: F401
    from deepctr_torch.inputs import DenseFeat, SparseFeat
    from deepctr_torch.models import DeepFM

    embedding, layers = int(data["embedding"]), data["layers"].tolist()
    columns = [SparseFeat(name, size, embedding) for name, size in work.sizes(data).items()]
    columns.append(DenseFeat("numbers", work.ATTRIBUTES))
    return DeepFM(columns, columns, dnn_hidden_units=layers, task="regression", device=device)


def rechub(data, device):
    from torch_rechub.basic.features import DenseFeature, SparseFeature
    from torch_rechub.models.ranking import DeepFM

    embedding = int(data["embedding"])
    sparse = [SparseFeature(name, size, embedding) for name, size in work.sizes(data).items()]
    deep = [*sparse, DenseFeature("numbers", work.ATTRIBUTES)]
    return DeepFM(deep, sparse, {"dims": data["layers"].tolist()}).to(device)


NETWORKS = {"DeepCTR-Torch": deepctr, "torch-rechub": rechub}


def caller(data, peer, device):
    """A function that runs a peer's network on rows, without the peer's own slower data loader."""
    import torch

    attributes = torch.from_numpy(data["attributes"]).float().to(device)
    names = list(work.sizes(data))

    def call(model, rows):
        fields = work.fields(rows)
        columns = np.stack(np.broadcast_arrays(*(fields[name] for name in names)), dtype=np.int64)
        ids = torch.from_numpy(columns).to(device).flatten(1)
        numbers = attributes.index_select(0, ids[names.index("place")])
        if peer == "DeepCTR-Torch":
            logits = model(torch.cat([ids.T.float(), numbers], 1))
        else:
            logits = model(dict(zip(names, ids, strict=True), numbers=numbers)).logit(1e-7)
        return logits.reshape(rows["place"].shape)

    return call


def training(folder, peer, device, *settings):
    """The same loss, penalty on ID embeddings and moving average of the weights as hailmap's."""
    import torch

    data, device = work.city(folder), "cuda" if device == "gpu" else "cpu"
    choices, call = work.Choices(data), caller(data, peer, device)
    # The first optimiser imports much of PyTorch, which no clock should see.
    torch.optim.Adam(NETWORKS[peer](data, device).parameters(), fused=True).step()

    def floats(model):
        return [values for values in model.state_dict().values() if values.is_floating_point()]

    def start(rate, batch):
        torch.manual_seed(0)
        rng, model = np.random.default_rng(0), NETWORKS[peer](data, device)
        average = copy.deepcopy(model).eval()
        current, averaged = floats(model), floats(average)
        named = list(model.named_parameters())
        ids = {"params": [values for name, values in named if "embed" in name]}
        ids["weight_decay"] = work.ID_PENALTY / choices.size
        rest = {"params": [values for name, values in named if "embed" not in name]}
        adam = torch.optim.Adam([ids, rest], rate, fused=True)
        steps = math.ceil(choices.size / batch)
        while True:
            for chosen in np.resize(rng.permutation(choices.size), (steps, batch)):
                rows, offset = choices.draw(chosen, rng)
                logits = call(model, rows) + torch.from_numpy(offset).to(device)
                adam.zero_grad()
                (logits.logsumexp(1) - logits[:, 0]).mean().backward()
                adam.step()
                torch._foreach_lerp_(averaged, current, 2 / (steps + 2))
            averaged[0].sum().item()  # Waits for a GPU to finish.
            yield torch.inference_mode()(lambda rows: call(average, rows).cpu().numpy())

    return tuning.run(start, work.Choices(data, later=True), *settings)


def loaded(data, peer):
    """The peer's model with the weights of `work.network`."""
    import torch

    given, model = work.network(data), NETWORKS[peer](data, "cpu")
    tables = given["embeddings"]
    if peer == "DeepCTR-Torch":
        layers = ["dnn.linears.0", "dnn.linears.1", "dnn_linear"]
        values = {f"embedding_dict.{name}": table for name, table in tables.items()}
        for (name, table), linear in zip(tables.items(), given["linear"], strict=True):
            values[f"linear_model.embedding_dict.{name}"] = table @ linear[:, None]
    else:
        layers = ["mlp.mlp.0", "mlp.mlp.4", "mlp.mlp.8"]
        values = {f"embedding.embed_dict.{name}": table for name, table in tables.items()}
        values["linear.fc"] = given["linear"].reshape(1, -1)
    values |= zip(layers, given["layers"], strict=True)
    for name, parameter in model.named_parameters():
        owner, _, part = name.rpartition(".")
        if part == "weight" and owner in values:
            parameter.data = torch.from_numpy(values[owner])
        elif part == "bias" or owner == "linear_model":
            parameter.data.zero_()
    return model.eval()


def scoring(folder, peer):
    """It takes the quicker of one thread and all, as these calls are small."""
    import torch

    data, found = work.city(folder), []
    model, call, cabs = loaded(data, peer), caller(data, peer, "cpu"), work.candidates(data)
    for threads in {1, torch.get_num_threads()}:
        torch.set_num_threads(threads)
        with torch.inference_mode():
            path = folder / f"{peer}.npy"
            found.append(work.score_each(lambda rows: call(model, rows).numpy(), cabs, path))
    return min(found, key=lambda figures: figures["median_s"])


if __name__ == "__main__":
    work.main(globals())
