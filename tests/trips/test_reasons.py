import ast
from importlib import import_module
from pathlib import Path

import hailmap
from hailmap.trips.reasons import DEVICES, ROWS, STRETCHES, breakdowns

SOURCE = Path(hailmap.__file__).parent
REASON_ARGUMENT = {"reject": 1, "set_aside": 1, "reject_devices": 1, "note_devices": 0}


def reasons_in(expression, function, tree, module):
    """The reasons that an expression can hold, as a name or as the keys of a dict of tests."""

    def follow(nodes, within=function):
        return {reason for node in nodes for reason in reasons_in(node, within, tree, module)}

    match expression:
        case ast.Constant(value=str(reason)):
            return {reason}
        case ast.Dict(keys=keys, values=values):
            return follow(key or value for key, value in zip(keys, values, strict=True))
        case ast.BinOp(left=left, right=right):
            return follow([left, right])
        case ast.Call(func=ast.Attribute(value=value, attr="items")):
            return follow([value])
        case ast.Call(func=ast.Name(id=name)):
            (called,) = [node for node in tree.body if getattr(node, "name", "") == name]
            returned = [node.value for node in ast.walk(called) if isinstance(node, ast.Return)]
            return follow(returned, called)
        case ast.Name(id=name) if name.isupper():
            return {getattr(import_module(module), name)}
        case ast.Name(id=name):
            return follow(sources_of(name, function))
    raise AssertionError(f"{module}: cannot tell the reasons in {ast.unparse(expression)}")


def sources_of(name, function):
    """What a function assigns to a variable, uses as its keys, or loops over with it."""
    for node in ast.walk(function):
        match node:
            case ast.Assign(targets=[ast.Name(id=target)]) if target == name:
                yield node.value
            case ast.Assign(targets=[ast.Subscript(value=ast.Name(id=target))]) if target == name:
                yield node.targets[0].slice
            case ast.For(target=ast.Tuple(elts=[ast.Name(id=target), _])) if target == name:
                yield node.iter


def reasons_by_method():
    found = {method: set() for method in REASON_ARGUMENT}
    for path in set(SOURCE.rglob("*.py")) - {SOURCE / "trips" / "tally.py"}:
        if "tally." not in (text := path.read_text()):
            continue
        tree = ast.parse(text)
        module = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
        for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
            for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
                if (method := getattr(call.func, "attr", "")) in found:
                    argument = call.args[REASON_ARGUMENT[method]]
                    found[method] |= reasons_in(argument, function, tree, module)
    return found


def test_every_reason_in_the_code_has_its_wording_and_no_wording_is_left_over():
    found = reasons_by_method()
    assert found["reject"] == set(ROWS)
    assert found["set_aside"] == set(STRETCHES)
    assert found["reject_devices"] | found["note_devices"] == set(DEVICES)


FACTS = {
    "rows": 10_000,
    "rejected": {"shared ID": 1500, "duplicate": 1},
    "set_aside": {"break": 30, "a reason of another release": 10},
    "devices": {"shared ID": 2},
    "trips": 100,
    "searches": 60,
    "settings": {"days": None},
}


def counts(breakdown):
    return [(reason.name, reason.number, reason.share) for reason in breakdown.reasons]


def test_shares_are_of_all_rows_and_of_all_stretches():
    rows, stretches, devices = breakdowns(FACTS)
    assert counts(rows) == [
        ("", 8499, "85.0%"),
        ("shared ID", 1500, "15.0%"),
        ("duplicate", 1, "under 0.1%"),
    ]
    assert [reason.share for reason in stretches.reasons] == ["50.0%", "30.0%", "15.0%", "5.0%"]
    assert counts(devices) == [("shared ID", 2, "")]


def test_the_trips_of_the_last_days_are_not_compared_with_stretches_of_all_days():
    _, stretches, _ = breakdowns(FACTS | {"settings": {"days": 3}})
    assert [reason.share for reason in stretches.reasons] == ["75.0%", "25.0%"]
    assert stretches.lead.endswith("The shares are of those 40.")
