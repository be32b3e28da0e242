"""The names that a program may rely on, each as one line of text. A later release may add lines, and drop none."""

import inspect

import click

import ridgeserve
from ridgeserve.cli import main


def python_names():
    return sorted({line for name in ridgeserve.__all__ for line in _members(name, getattr(ridgeserve, name))})


def _members(name, value):
    yield name
    if not inspect.isclass(value):
        return
    yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:] if base.__name__ in _KNOWN_BASES)
    yield from _parameters(name, value)
    inherited = set(dir(Exception))
    for member in dir(value):
        if (not member.startswith("_") and member not in inherited) or member in _PROTOCOLS:
            yield f"{name}.{member}"
            function = inspect.getattr_static(value, member)
            if inspect.isfunction(function) and function.__module__.startswith("ridgeserve"):
                yield from _parameters(f"{name}.{member}", function)


_KNOWN_BASES = {*ridgeserve.__all__, "Exception", "BaseEstimator", "RegressorMixin", "ClassifierMixin"}
_PROTOCOLS = {"__enter__", "__exit__", "__len__", "__iter__", "__getitem__", "__array__"}


def _parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name}() takes any {parameter.kind.description}"
            continue
        yield f"{name}({parameter.name})"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{name}({parameter.name}) at {position}"
        if parameter.default is not parameter.empty:
            yield f"{name}({parameter.name}={parameter.default!r})"


def command_names():
    return sorted(set(_commands("ridgeserve", main)))


def _commands(path, command):
    yield path
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for position, argument in enumerate(arguments):
        yield f"{path}, argument {position}"
        if not argument.required:
            yield f"{path}, argument {position} is optional"
    for option in command.params:
        if isinstance(option, click.Option):
            yield from (f"{path} {flag}" for flag in option.opts + option.secondary_opts)
            yield from (f"{path} {option.opts[0]} {choice}" for choice in getattr(option.type, "choices", ()))
            if option.envvar:
                yield f"{path} ${option.envvar}"
    for name, child in getattr(command, "commands", {}).items():
        yield from _commands(f"{path} {name}", child)


def api_names(document):
    return {
        name
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
        for name in _operation(document, f"{method.upper()} {path}", operation)
    }


def _operation(document, route, operation):
    yield route
    if "operationId" in operation:
        yield f"{route} is {operation['operationId']}"
    for parameter in operation.get("parameters", ()):
        yield (place := f"{route} {parameter['in']} {parameter['name']}")
        yield from _fields(document, place, parameter.get("schema", {}))
    for part, body in {"takes": operation.get("requestBody", {}), **operation["responses"]}.items():
        for media, content in body.get("content", {}).items():
            yield (place := f"{route} {part} {media}")
            yield from _fields(document, place, content.get("schema", {}))


def _fields(document, place, schema, within=()):
    """References are followed, so a schema may be renamed or split while its fields and values stay."""
    if reference := schema.get("$ref"):
        if reference not in within:
            target = document["components"]["schemas"][reference.rpartition("/")[2]]
            yield from _fields(document, place, target, (*within, reference))
        return
    yield from (f"{place} = {value}" for value in schema.get("enum", ()))
    for name, child in schema.get("properties", {}).items():
        yield f"{place}.{name}"
        yield from _fields(document, f"{place}.{name}", child, within)
    inner = [schema.get("items"), schema.get("additionalProperties")]
    for child in inner + [child for key in ("anyOf", "oneOf", "allOf") for child in schema.get(key, ())]:
        if isinstance(child, dict):
            yield from _fields(document, place, child, within)
