"""Parameters that carry their default and their check."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from pyspark.ml.param import Param, Params, TypeConverters

from kmeans_spark.errors import InputError

P = TypeVar("P", bound="CheckedParams")


class Setting(Param):
    """A `Param` declared on a class. `allows` tests a value, and `expected` says what passes."""

    def __init__(
        self,
        doc: str,
        convert: Callable[[Any], Any],
        default: Any = None,
        allows: Callable[[Any], bool] = lambda value: True,
        expected: str = "",
    ) -> None:
        super().__init__(Params._dummy(), "", doc, convert)
        self.default, self.allows, self.expected = default, allows, expected

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self._owner = name, owner

    def __reduce__(self) -> tuple[Any, ...]:
        # By reference, since pickle cannot carry the checks.
        return _declared, (self._owner, self.name, self.parent)

    def __hash__(self) -> int:
        return hash(f"{self.parent}__{self.name}")  # as Param's, in half the calls

    def of(self, uid: str) -> Setting:
        """This parameter as a stage's own. copy.copy is slow enough to show in a small fit."""
        bound = object.__new__(Setting)
        bound.__dict__.update(self.__dict__, parent=uid)
        return bound


def _declared(owner: type, name: str, uid: str) -> Setting:
    return getattr(owner, name).of(uid)


def text(doc: str, default: str | None = None) -> Setting:
    return Setting(doc, TypeConverters.toString, default)


def flag(doc: str, default: bool) -> Setting:
    return Setting(doc, TypeConverters.toBoolean, default)


def integer(doc: str, default: int, least: int) -> Setting:
    return Setting(doc, TypeConverters.toInt, default, lambda value: value >= least, f"at least {least}")


def number(doc: str, default: float, least: float) -> Setting:
    return Setting(doc, TypeConverters.toFloat, default, lambda value: value >= least, f"at least {least}")


def choice(doc: str, *options: str) -> Setting:
    """One of `options`, in any letter case. The first is the default."""
    spellings = {option.lower(): option for option in options}
    expected = "one of " + ", ".join(options)

    def convert(value: Any) -> str:
        return spellings.get(TypeConverters.toString(value).lower(), value)

    return Setting(f"{doc}: {expected}", convert, options[0], options.__contains__, expected)


class CheckedParams(Params):
    """Checks the `Setting`s of a subclass, and adds the getters and setters that it does not spell out."""

    _settings: ClassVar[list[Setting]] = []
    _has_defaults = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        members = (getattr(cls, name, None) for name in dir(cls))
        cls._settings = [member for member in members if isinstance(member, Setting)]
        for setting in cls._settings:
            for accessor in _accessors(setting):
                if not hasattr(cls, accessor.__name__):
                    setattr(cls, accessor.__name__, accessor)

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._has_defaults = True
        self.setParams(**params)

    def _given(self) -> dict[str, Any]:
        """The arguments of a constructor under `keyword_only`. Only those that were passed count as set."""
        return vars(self).pop("_input_kwargs")

    def setParams(self: P, **params: Any) -> P:
        """Sets parameters by name."""
        for name in params:
            if not self.hasParam(name):
                raise TypeError(f"{type(self).__name__} has no parameter {name!r}")
        return self._set(**params)

    def _set(self: P, **params: Any) -> P:
        """None returns a parameter to its default."""
        for name, value in params.items():
            if value is None:
                self.clear(self.getParam(name))
            else:
                super()._set(**{name: value})
        return self

    def _copy_params(self) -> None:
        settings = [setting.of(self.uid) for setting in self._settings]
        self.__dict__.update({setting.name: setting for setting in settings})
        self._params = list(settings)
        self._defaultParamMap = {each: each.default for each in settings if each.default is not None}

    def _setDefault(self: P, **defaults: Any) -> P:
        """The constructors of Spark's mixins call this, but a `Setting` carries its own default."""
        return super()._setDefault(**defaults) if self._has_defaults else self

    def _adopt(self: P, uid: str, values: dict[str, Any]) -> P:
        """Takes on another stage's identity, so that its param maps apply here too."""
        self.uid, self._paramMap = uid, {}
        self._copy_params()
        return self.setParams(**values)

    def _chosen(self) -> dict[str, Any]:
        """The parameters that were set, by name."""
        return {param.name: value for param, value in self._paramMap.items()}

    def _checked(self) -> dict[str, Any]:
        """Every parameter's value by name, None where it has none."""
        values = {param.name: value for param, value in self.extractParamMap().items()}
        for setting in self._settings:
            value = values.setdefault(setting.name, None)
            if value is not None and not setting.allows(value):
                raise InputError(f"{setting.name} must be {setting.expected}, not {value!r}")
        return values


def _accessors(setting: Setting) -> tuple[Callable[..., Any], Callable[..., Any]]:
    name = setting.name

    def getter(self: Params) -> Any:
        return self.getOrDefault(name)

    def setter(self: Params, value: Any) -> Params:
        return self._set(**{name: value})

    for verb, accessor in (("get", getter), ("set", setter)):
        accessor.__name__ = accessor.__qualname__ = verb + name[0].upper() + name[1:]
        accessor.__doc__ = f"{verb.title()}s {name}: {setting.doc}."
    return getter, setter
