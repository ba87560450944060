import json
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.files.records import load_record
from nodalstaging.study.protocol import Protocol


@given(st.from_type(Protocol))
def test_a_record_survives_json(protocol):
    # As text, because NaN does not equal itself.
    assert repr(load_record(Protocol, json.loads(json.dumps(asdict(protocol))))) == repr(protocol)


def test_an_absent_field_takes_its_default_and_an_unknown_one_is_ignored():
    assert load_record(Protocol, {"title": "T", "scale": {}, "later": 1}) == Protocol("T")


@pytest.mark.parametrize("stored", [{}, {"title": "T", "design": "other"}, {"title": "T", "scale": 4}])
def test_a_malformed_record_is_a_value_error(stored):
    with pytest.raises(ValueError, match=r"Protocol|Design"):
        load_record(Protocol, stored)
