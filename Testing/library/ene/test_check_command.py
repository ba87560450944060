def test_check_gives_the_versions_and_each_devices_verdict(cli):
    found = cli("check", "--json").json
    assert {"NodalStaging", "Python", "ONNX Runtime"} <= found["versions"].keys()
    cpu, cuda = found["devices"]["cpu"], found["devices"]["cuda"]
    assert cpu["works"]
    assert cpu["node_ms"] > 0
    assert cuda["logit_difference"] <= 1e-3 if cuda["works"] else cuda["why_not"]
