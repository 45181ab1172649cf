"""What an editor shows of the public functions."""

import ast
import doctest
import inspect
import re

import pytest

import bv_mlflow
from bv_mlflow.api import estimators
from bv_mlflow.options import DECLARED

PUBLIC = [getattr(bv_mlflow, name) for name in bv_mlflow.__all__]
FUNCTIONS = list(filter(inspect.isfunction, PUBLIC))


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_every_parameter_is_written_out_and_documented(function):
    [written] = ast.parse(inspect.getsource(function)).body
    names = [argument.arg for argument in (*written.args.args, *written.args.kwonlyargs)]
    parameters, returns, example = re.split(r"\n(?:Returns|Examples)\n-+\n", ast.get_docstring(written))
    entries = re.findall(r"^\w+(?:, \w+)*", parameters.split("-----\n")[1], re.MULTILINE)
    assert sorted(", ".join(entries).split(", ")) == sorted(names)
    assert returns.strip()
    assert f"{function.__name__}(" in example


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_defaults_are_those_of_the_command_line(function):
    defaults = {name: p.default for name, p in inspect.signature(function).parameters.items() if name in DECLARED}
    assert defaults == {name: DECLARED[name].default for name in defaults}


def test_the_examples_that_need_no_store_run():
    outcome = doctest.testmod(estimators)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)
