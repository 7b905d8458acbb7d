"""The stages that call hailmap's library. Imports are local, so answering never loads JAX."""

import csv
from itertools import islice

import numpy as np
import tuning
import work

TINY = 2.0**-20
WARM_UP, SINGLES, CABS = 20, 5000, 5000


def groups_of(data):
    from hailmap.models.deepfm.network import field_group
    from hailmap.models.deepfm.stc import slot_fields

    count = work.sizes(data)
    return {
        "driver": field_group(np.arange(count["driver"])),
        "slot": slot_fields(),
        "place": field_group(np.arange(count["place"]), numbers=data["attributes"]),
    }


def training(folder, device, *settings):
    import jax

    from hailmap.models.deepfm.devices import device_named
    from hailmap.models.deepfm.examples import Examples, TrainingSet
    from hailmap.models.deepfm.network import Network
    from hailmap.models.deepfm.training import TrainingOptions, epochs

    data = work.city(folder)
    choices, embedding = work.Choices(data), int(data["embedding"])

    def draw(chosen, rng):
        return Examples(*choices.draw(chosen, rng), np.zeros((len(chosen), 0)))

    examples = TrainingSet(groups_of(data), choices.size, draw)
    layers = tuple(data["layers"].tolist())
    device_named(device)

    def start(rate, batch):
        options = TrainingOptions(
            "choice",
            embedding,
            layers,
            1,
            0,
            device,
            learning_rate=rate,
            id_penalty=work.ID_PENALTY,
        )
        for state in epochs(examples, options, batch):
            yield Network.of(jax.device_get(state.average), examples.groups).logits

    start.compiles = True
    return tuning.run(start, work.Choices(data, later=True), *settings)


def same_network(data):
    """The peers keep attributes out of the FM, so here their embeddings are all but zero."""
    from hailmap.models.deepfm.network import HEAD, Network, initial_weights

    given, groups = work.network(data), groups_of(data)
    embedding, layers = int(data["embedding"]), data["layers"].tolist()
    weights = initial_weights(groups, embedding, layers, np.random.default_rng(0))
    tables = [
        np.column_stack([table @ linear, table])
        for table, linear in zip(given["embeddings"].values(), given["linear"], strict=True)
    ]
    first, dense = np.split(given["layers"][0].T, [-work.ATTRIBUTES])
    first = first.reshape(len(tables), embedding, -1)
    for name, own in {"driver": slice(1), "slot": slice(1, 4), "place": slice(4, 5)}.items():
        weights[name] |= {"ids": np.vstack(tables[own]), "first": first[own]}
    weights["place"]["numbers"][:] = TINY * (np.arange(1 + embedding) == 1)
    numeric = np.repeat(dense[:, None] / TINY, embedding, 1)
    weights["place"]["first"] = np.vstack([first[4:], numeric])
    weights[HEAD] |= {"w0": given["layers"][1].T, "w1": given["layers"][2].T}
    return Network.of(weights, groups)


def scoring(folder):
    data = work.city(folder)
    return work.score_each(same_network(data).logits, work.candidates(data), folder / "hailmap.npy")


def one_cab(folder):
    """Real drop-offs ask in order of time, so each is spread among those before it."""
    import hailmap

    model = hailmap.load(folder / "model.hailmap")
    with (folder / "queries.csv").open() as file:
        rows = islice(csv.DictReader(file), WARM_UP + SINGLES)
        cabs = [(float(row["lat"]), float(row["lon"]), row["time"], row["driver"]) for row in rows]
    seconds = [work.timed(model.recommend, *cab)[0] for cab in cabs][WARM_UP:]
    return {"median_s": float(np.median(seconds)), "p99_s": float(np.quantile(seconds, 0.99))}


def many_cabs(folder):
    """Distinct cabs ask at one moment, each time of a model that has just been loaded."""
    import polars as pl

    import hailmap

    cabs = pl.read_csv(folder / "queries.csv", n_rows=CABS)
    cabs = cabs.with_columns(pl.first("time"), driver=pl.format("cab{}", pl.int_range(pl.len())))
    models = [hailmap.load(folder / "model.hailmap") for _ in range(4)]
    models[0].recommend_many(cabs[:WARM_UP])
    seconds = [work.timed(model.recommend_many, cabs)[0] for model in models[1:]]
    return {"median_s": float(np.median(seconds)), "cabs": cabs.height}


if __name__ == "__main__":
    work.main(globals())
