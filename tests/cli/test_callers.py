from tests.support.web import Visitor


def test_whoami_says_what_a_confined_token_may_call_where(redrive, server, monkeypatch):
    monkeypatch.setenv("REDRIVE_TOKEN", server.create_token("on call", "operator", queues=["pay"]))
    [everywhere], [there] = (
        redrive("whoami", "--json", *flags).records for flags in ([], ["--queue", "pay"])
    )
    assert (there["name"], there["role"], there["queues"]) == ("on call", "operator", ["pay"])
    assert "Redrive" in {*there["allowed_methods"]} - {*everywhere["allowed_methods"]}
    assert "Erase" not in there["allowed_methods"]


def test_console_prints_a_link_that_signs_in(redrive, server):
    visitor = Visitor(server.settings.console_url)
    form = visitor.get(redrive("console").out.strip()).forms[0]
    assert "Sign out" in visitor.post("sign-in", form).text
