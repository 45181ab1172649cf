"""Which column of a table plays which part."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ..errors import BadInput, listing, nearest
from ..models.messages import Column, Schema
from ..options import TableOptions
from ..results.pin import Roles
from .as_trained import alike, as_trained
from .cells import conform
from .files import Table
from .keys import identifiers
from .labels import check_labels
from .names import as_names, find, fold, is_index
from .sample import Sample
from .text import is_text
from .times import sortable
from .totals import refuse_totals

PINNED_ROLES = ("target", "group_column", "time_column", "weight_column", "true_values_column")


def given_roles(options: TableOptions, pinned: Roles | None, headers: Sequence[str] = ()) -> Roles:
    given = {role: as_names(getattr(options, role), headers) for role in Roles.model_fields}
    if options.repeats_are_meant:
        given["group_column"] = []
    for role, names in given.items():
        if len(names) > 1 and role not in ("target", "true_values_column"):
            raise BadInput(
                f"--{role.replace('_', '-')} takes one column, and there is none called {getattr(options, role)!r}."
            )
        kept = getattr(pinned, role, [])
        if pinned and role in PINNED_ROLES and names and list(map(fold, names)) != list(map(fold, kept)):
            flag = "--" + role.replace("_", "-")
            raise BadInput(
                f"The test set was pinned with {f'{flag} {listing(kept)}' if kept else f'no {flag}'}, "
                f"not {listing(names)}. Leave the option out, or change the pin with `bv-mlflow pin --replace`."
            )
        given[role] = kept if pinned and (role in PINNED_ROLES or not names) else names
    return Roles(**given)


@dataclass(frozen=True)
class Layout:
    schemas: Sequence[Schema]
    """One for each model, now with a name for every column."""
    roles: Roles
    target_from: str

    @property
    def features(self) -> list[Column]:
        columns = [column for schema in self.schemas for column in schema.columns]
        first = {column.name: column for column in reversed(columns)}
        return [first[name] for name in dict.fromkeys(column.name for column in columns)]

    @property
    def content(self) -> list[str]:
        """The columns that make a row what it is."""
        return list(dict.fromkeys([*(c.name for c in self.features), *self.roles.names(*PINNED_ROLES[:-1])]))

    def without(self, features: Collection[str]) -> "Layout":
        schemas = [replace(s, columns=[c for c in s.columns if c.name not in features]) for s in self.schemas]
        return replace(self, schemas=schemas)

    def typed(
        self, table: Table, options: TableOptions, test: bool, like: pd.DataFrame | None = None
    ) -> tuple[pd.DataFrame, Table]:
        """The columns that have a part, as the first model to take each expects it, and the table with those names.

        Where the model does not say, a column is text if it is in `like`: part of a column may look like numbers.
        """
        schema, roles = self.schemas[0], self.roles
        numbers = roles.names("weight_column", "true_values_column") if test else roles.weight_column
        taken = {name: Column(name, "number") for name in numbers}
        if schema.classify is not None:
            taken |= {column.name: column for column in self.features}
            taken |= {name: _target(name, schema) for name in roles.target if schema.classes or not schema.classify}
        others = {name: Column(name) for name in (*self.content, *roles.id_column) if name not in taken}
        for columns in (taken, others):
            for name, column in columns.items():
                if column.kind is None and like is not None and name in like and is_text(like[name]):
                    columns[name] = replace(column, kind="text")
        table = renamed(table, [*taken, *others])
        parts = conform(table, [*taken.values()], options), conform(table, [*others.values()], options, strict=False)
        frame = pd.concat(parts, axis=1)
        refuse_totals(frame, table)
        self._check_target(frame, table.source, warn=like is None)
        if like is not None:
            for name in frame.columns.intersection(like.columns):
                if frame[name].dtype != like[name].dtype:
                    frame[name] = alike(frame[name], like[name])
        return frame, table

    def sample(self, side: str, frame: pd.DataFrame, X: Any, options: TableOptions) -> Sample:
        def values(role: str) -> pd.DataFrame | None:
            names = getattr(self.roles, role)
            return frame[names] if names and names[0] in frame else None

        time = values("time_column")
        groups = identifiers(frame[self.roles.group_column[0]]) if self.roles.group_column else None
        if time is not None:
            time = sortable(time.iloc[:, 0], f"the {side} data", options, check=side == "training").to_frame()
        return Sample.of(
            side, X, values("target"), weights=values("weight_column"), groups=groups, time=time,
            true_values=values("true_values_column") if side == "test" else None,
        )  # fmt: skip

    def _check_target(self, frame: pd.DataFrame, source: str, warn: bool) -> None:
        for name in self.roles.target:
            if (missing := frame[name].isna()).any():
                raise BadInput(
                    f"The target {name!r} is missing in {missing.sum():,} rows of {source}, first in data row "
                    f"{missing.idxmax() + 1:,}. Fill it in, or drop those rows."
                )
            if classes := self.schemas[0].classes:
                check_labels(frame[name], classes, source, warn)


def _target(name: str, schema: Schema) -> Column:
    if schema.classify is False:
        return Column(name, "number")
    kinds: dict[type, Any] = {str: "text", bool: "boolean"}
    return Column(name, kinds.get(type(schema.classes[0]), "number"), levels=schema.classes)


def renamed(table: Table, names: Sequence[str]) -> Table:
    """The table with these columns spelt as given. Refuses one that lacks any."""
    headers, spelling = table.headers, {}
    exact = set(headers) if len(set(headers)) == len(headers) else set()
    free = [header for header in headers if header not in names]
    for name in names:
        if name in exact:
            continue
        if (header := find(name, headers if name in headers else free)) is None:
            raise BadInput(f"There is no column {name!r} in {table.source}. {nearest(name, free or headers)}")
        spelling[header] = name
    frame = table.frame.rename(columns=spelling)
    return replace(table, frame=frame.loc[:, ~frame.columns.duplicated()])


def lay_out(
    table: Table, schemas: Sequence[Schema], options: TableOptions, pinned: Roles | None, pinned_order: Sequence[str]
) -> Layout:
    headers = [header for header in table.headers if not is_index(header)]
    roles, target_from = given_roles(options, pinned, headers), "given" if options.target else "pinned"
    chosen = as_names(options.features, headers)
    if chosen and pinned is None:  # beside a pin each model is laid out alone, and the option may be for another
        _refuse_idle_features(chosen, schemas)
    schemas = [
        replace(s, columns=[Column(name) for name in chosen]) if chosen and not s.columns else s for s in schemas
    ]
    named = [column.name for schema in schemas for column in schema.columns]
    renamed(table, [*named, *roles.names("target", "group_column", "time_column", "weight_column", "id_column")])
    # A column has one name from here on: the model's, else the pin's, else the file's.
    spellings = [*named, *(pinned.names() if pinned else ()), *headers]
    roles = Roles(**{role: [_spelt(name, spellings) for name in names] for role, names in roles})
    with_a_role = {find(name, headers) for name in roles.names()}
    spare = [header for header in headers if header not in with_a_role]

    if not roles.target:
        taken = set(map(fold, named))
        left = [header for header in spare if fold(header) not in taken]
        if schemas[0].columns and len(left) == 1:
            target_from = "the one column that the model does not take"
        elif not schemas[0].columns and schemas[0].n_columns == len(left) - 1:
            target_from = "the last column"
        else:
            raise BadInput(f"The target is not clear: the other columns are {listing(left) or 'none'}. Give --target.")
        roles = roles.model_copy(update={"target": left[-1:]})
        spare.remove(left[-1])
    if both := [name for name in roles.target if name in named]:
        raise BadInput(f"The model takes {listing(both)} as an input, so it cannot be the target. Check --target.")
    return Layout([_with_names(schema, spare, pinned_order) for schema in schemas], roles, target_from)


def _refuse_idle_features(chosen: Sequence[str], schemas: Sequence[Schema]) -> None:
    own = {column.name for schema in schemas for column in schema.columns}
    if all(schema.columns for schema in schemas) and set(map(fold, own)) != set(map(fold, chosen)):
        raise BadInput(f"--features has no effect, as the model names its own: {listing(sorted(own))}. Leave it out.")


def _spelt(name: str, spellings: Sequence[str]) -> str:
    return name if name in spellings else next((other for other in spellings if fold(other) == fold(name)), name)


def _with_names(schema: Schema, spare: Sequence[str], pinned_order: Sequence[str]) -> Schema:
    """A model that knows no names takes the other columns, in the order in which they were pinned."""
    if not schema.columns:
        as_pinned = [name for name in pinned_order if find(name, spare)]
        names = as_pinned if as_pinned and len(as_pinned) == (schema.n_columns or len(pinned_order)) else spare
        schema = replace(schema, columns=[Column(name) for name in names])
    if len(schema.columns) != (schema.n_columns or len(schema.columns)) or not schema.columns:
        raise BadInput(
            f"The model takes {schema.n_columns or 'some'} columns and names none, but there are "
            f"{len(schema.columns)}: {listing(c.name for c in schema.columns)}. List them in order with --features."
        )
    if schema.form == "column":
        return replace(schema, columns=[replace(schema.columns[0], kind="text", has_gaps=False)])
    return schema


def model_input(frame: pd.DataFrame, schema: Schema, layout: Layout, options: TableOptions) -> Any:
    """The features in the form, order and types that this model takes."""
    X = frame[[column.name for column in schema.columns]]
    if differing := [column for column in schema.columns if column not in layout.features]:
        X = X.assign(**conform(Table(X, "the data"), differing, options))
    X = pd.DataFrame({c.name: as_trained(X[c.name], c) for c in schema.columns}, copy=False)
    if schema.form == "column":
        return X.iloc[:, 0]
    return X.to_numpy() if schema.form == "array" else X
