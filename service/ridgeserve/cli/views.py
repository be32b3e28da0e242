"""Each kind of reply, laid out for reading. --json has everything that these leave out."""

from typing import Any

from ridgeserve.cli import output
from ridgeserve.cli.output import Json
from ridgeserve.cli.text import local_time, shown

LISTED = 12
CANDIDATES = 30


def model(reply: Json) -> None:
    facts = {
        name: reply.get(name) for name in ("aliases", "target", "classes", "threshold", "rows", "features", "settings")
    }
    promotion = reply.get("promotion")
    output.fields(
        {
            "model": f"{reply['name']}@{reply['version']}",
            **{name: _first(value) for name, value in facts.items()},
            "validation": _error(reply),
            "created": local_time(reply.get("created_at")),
            **reply.get("lineage", {}),
            "promoted": promotion and f"{'Yes' if promotion['promoted'] else 'No'}. {promotion['reason']}",
        }
    )
    if found := reply.get("forecast"):
        output.say("")
        output.fields({name: found[name] for name in ("step", "series", "periods")})
        output.say("")
        output.table(found["by_step"][:: -(-len(found["by_step"]) // LISTED) or 1])
    if reply.get("importances"):
        output.say("")
        _largest(reply["importances"], "importance")


def model_list(reply: Json, filtered: bool = False) -> None:
    if not reply["models"]:
        advice = "There are no models yet. Train one with `ridgeserve train NAME FILE`."
        output.say("No serving version has these tags." if filtered else advice)
        return
    output.table(
        [
            {"name": entry["name"], "serving": entry["version"], "versions": len(entry["versions"]), **_summary(entry)}
            for entry in reply["models"]
        ]
    )


def version_list(reply: Json) -> None:
    output.table([{"version": entry["version"], **_summary(entry)} for entry in reply["versions"]])


def cv_report(reply: Json) -> None:
    """The best candidates, in the order in which they were tried."""
    candidates = reply["candidates"]
    ranking = sorted(range(len(candidates)), key=lambda index: shortfall(candidates[index], reply))
    best = candidates.index(reply["best"])
    kept = sorted([best, *(index for index in ranking if index != best)][:CANDIDATES])
    blank = dict.fromkeys(("kernel", "lambda", "gamma", "degree", "coef0", "nu"))
    columns = (*blank, "mse", "loss", "error_rate", reply["scoring"], "std_error")
    brief = [
        {name: value for name, value in each.items() if name.removeprefix("train_") in columns} for each in candidates
    ]
    output.table([{**blank, **brief[index], "": "best" if index == best else None} for index in kept])
    if len(kept) < len(candidates):
        output.say(f"These are the best {len(kept)} of {len(candidates)} candidates; --json has them all.")
    output.say("")
    output.fields({"best": reply["best"]})


def shortfall(candidate: Json, report: Json) -> float:
    """How far a candidate is from the winner, whichever way its figure counts."""
    return abs(candidate[report["scoring"]] - report["best"][report["scoring"]])


def figures(reply: Json) -> None:
    """A reply that is a set of named figures, some of them in groups."""
    rest = {name: value for name, value in reply.items() if name not in ("model", "version", "notes")}
    listed = {name: _first(value) for name, value in _flattened(rest).items()}
    output.fields({"model": f"{reply['model']}@{reply['version']}", **listed})


def comparison(reply: Json) -> None:
    metric, gap = reply["metric"], reply["difference"]
    output.table(
        [
            {
                "version": each["version"],
                **_errors(each["metrics"], metric),
                "": "best" * (each["version"] == reply["best"]),
            }
            for each in reply["versions"]
        ]
    )
    interval = "" if gap["lower"] is None else f" (95% interval: {gap['lower']:.4g} to {gap['upper']:.4g})"
    first, second = gap["versions"]
    output.say("")
    output.say(f"The {metric} of version {second} less that of version {first} is {gap['mean']:.4g}{interval}.")


def drift(reply: Json) -> None:
    output.fields(
        {"model": f"{reply['model']}@{reply['version']}", **{k: reply[k] for k in ("rows", "drifted", "joint")}}
    )
    if reply["columns"]:
        output.say("")
        output.table([{"column": name, **shift} for name, shift in reply["columns"].items()])


def evaluations(reply: Json) -> None:
    promised = [{"measured": "in training", **_errors(reply["promised"])}] if reply["promised"] else []
    output.table(
        promised + [{"measured": local_time(each["created_at"]), **_errors(each)} for each in reply["evaluations"]]
    )
    if not reply["evaluations"]:
        output.say("None is recorded yet. Record one with `ridgeserve evaluate REF FILE --record`.")


def _errors(metrics: Json, *more: str) -> Json:
    return {name: metrics.get(name) for name in ("rows", "rmse", "mae", "error_rate", "log_loss", *more)}


def diagnostics(reply: Json) -> None:
    figures({name: value for name, value in reply.items() if name not in ("summary", "worst_rows", "held_out")})
    output.say("")
    output.say(reply["summary"])
    if reply["worst_rows"]:
        output.say("")
        output.say("The training rows that are predicted worst when held out:")
        output.table(reply["worst_rows"])


def explanations(reply: Json) -> None:
    for row, explanation in enumerate(reply["explanations"]):
        if row:
            output.say("")
        output.fields({"row": row, **{k: v for k, v in explanation.items() if k not in ("features", "points")}})
        if explanation.get("features"):
            output.say("")
            _largest(explanation["features"], "effect")
        if explanation["points"]:
            output.say("")
            output.table([{"index": None, "target": None, **point} for point in explanation["points"]])


def suggestions(reply: Json) -> None:
    found = zip(reply["rows"], reply["predictions"], reply["lower"], reply["upper"], strict=True)
    output.table([{**row, "(prediction)": mean, "(lower)": low, "(upper)": high} for row, mean, low, high in found])


def job(reply: Json) -> None:
    times = {moment: local_time(reply.get(f"{moment}_at")) for moment in ("created", "started", "finished")}
    error = (reply["error"] or {}).get("message")
    output.fields({**_job_summary(reply), "attempts": reply["attempts"], **times, "error": error})


def job_list(reply: Json) -> None:
    if not reply["jobs"]:
        output.say("There are no jobs yet.")
        return
    output.table([{**_job_summary(entry), "created": local_time(entry["created_at"])} for entry in reply["jobs"]])
    # Every waiting job has the same note.
    output.notes({"notes": list({note["code"]: note for entry in reply["jobs"] for note in entry["notes"]}.values())})


def _job_summary(reply: Json) -> Json:
    progress, version = reply["progress"], (reply.get("result") or {}).get("version")
    return {
        "id": reply["id"],
        "kind": reply["kind"],
        "model": f"{reply['model']}@{version}" if version else reply["model"],
        "status": reply["status"],
        "queue position": reply.get("queue_position"),
        "progress": f"{progress['fraction']:.0%}, {progress['stage']}" if reply["status"] == "running" else None,
    }


def _summary(entry: Json) -> Json:
    facts = {name: entry.get(name) for name in ("aliases", "target", "rows")}
    facts |= {name: entry.get("lineage", {}).get(name) for name in ("parent", "tags")}
    return {**facts, "validation": _error(entry), "created": local_time(entry["created_at"])}


def _error(reply: Json) -> str | None:
    metrics = reply.get("metrics") or {}
    if "forecast" in reply and metrics:
        return f"MAE {shown(metrics['mae'])} (seasonal naive {shown(reply['forecast']['seasonal_naive_mae'])})"
    if "rmse" in metrics:
        return f"RMSE {shown(metrics['rmse'])} (baseline {shown(metrics['baseline_rmse'])})"
    if "error_rate" in metrics:
        return f"error rate {metrics['error_rate']:.1%} (baseline {metrics['baseline_error_rate']:.1%})"
    return None


def _largest(values: dict[str, float], title: str) -> None:
    ranked = sorted(values, key=lambda name: -abs(values[name]))
    output.table([{"feature": name, title: values[name]} for name in ranked[:LISTED]])
    if len(ranked) > LISTED:
        output.say(f"and {len(ranked) - LISTED} more")


def _first(value: Any) -> Any:
    if isinstance(value, list) and len(value) > LISTED:
        return [*value[:LISTED], f"and {len(value) - LISTED} more"]
    return value


def _flattened(values: Json, prefix: str = "") -> Json:
    flat: Json = {}
    for name, value in values.items():
        flat |= _flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat
