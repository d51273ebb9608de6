def test_a_declared_type_is_unset_by_null(api):
    stored = api.send_table("/datasets", "a\n1\n2\n4\n", types={"a": "category"}).json()
    again = api.post("/datasets", json={"dataset_id": stored["id"], "types": {"a": None}}).json()
    assert [own["columns"][0]["type"] for own in (stored, again)] == ["category", "number"]
