from fractions import Fraction as F

import pandas as pd
import polars as pl
import pytest

import bayescli

STUDY_COLUMNS = {"sick": [1, 1, 0, 0, 0], "test": ["pos", "neg", "pos", "neg", None]}


@pytest.mark.parametrize("frame_type", [pl.DataFrame, pd.DataFrame])
def test_table_and_batch_accept_dataframes(frame_type):
    study = bayescli.table(frame_type(STUDY_COLUMNS), truth="sick", test="test")
    assert (*study.counts, study.skipped) == (1, 1, 1, 1, 1)
    frame = frame_type({"id": ["007", "x", "y"], "prior": ["0.5", "1-1e-30", "95"]})
    scored = bayescli.batch(frame, lr=3, keep_going=True, as_="p")
    assert (type(scored), list(scored.columns)) == (frame_type, ["id", "prior", "p", "error"])
    assert (scored["id"][0], scored["p"][0], scored["p"][1] < 1) == ("007", 0.75, True)
    assert "row 3" in scored["error"][2]
    assert list(frame.columns) == ["id", "prior"]


def test_pandas_frame_keeps_its_index():
    frame = pd.DataFrame({"prior": [0.5, 0.25], 7: [[1], "mixed"]}, index=["b", "a"])
    assert bayescli.batch(frame, lr=3)["posterior"].to_dict() == {"b": 0.75, "a": 0.5}


def test_pandas_index_object_and_unnamed_columns():
    rates = {"sensitivity": 0.9, "specificity": 0.9}
    frame = pd.DataFrame(
        {"prior": [0.1, 0.2], "result": ["pos", "neg"], "note": ["\udc80", ""]}, dtype=object
    )
    scored = bayescli.batch(frame.set_index("result"), as_="self", **rates)
    assert list(scored["self"]) == pytest.approx([1 / 2, 1 / 37])
    near_certain = pd.DataFrame(
        {"prior": [bayescli.posterior(0.5, repeat=5000, **rates).posterior]}
    )
    recovered = bayescli.batch(near_certain, negative=True, repeat=5000, **rates)
    assert recovered["posterior"][0] == pytest.approx(0.5)
    unnamed = pd.DataFrame([[1, 1], [1, 0], [0, 1], [0, 0]])
    assert bayescli.table(unnamed, truth="0", test="1").ppv.value == F(1, 2)
    with pytest.raises(bayescli.BayesError, match="no columns"):
        bayescli.batch(pd.DataFrame(index=[1, 2]), prior=0.1, **rates)


@pytest.mark.parametrize("convert", [pd.array, pd.Categorical, pd.Index, pd.Series])
def test_pandas_arrays_are_columns(convert):
    result = bayescli.roc(truth=convert(["yes", "no", None]), score=convert([2, 1, 3]))
    assert (result.auc.value, result.skipped) == (1, 1)
