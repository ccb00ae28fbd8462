import pytest
from hypothesis import given
from hypothesis import strategies as st

from knowledge import access
from knowledge.access import COLLEAGUE, STRANGER, Policy, allows, rule

GROUPS = {"hr": {"ana@example.com"}, "legal": {"bo@example.com"}}
ANA = access.reader("ANA@example.com", member=True, groups=GROUPS)
BO = access.reader("bo@example.com", member=True, groups=GROUPS)

principals = st.sampled_from(["anyone", "everyone", "group:a", "group:b", "user:c@example.com"])
layers = st.lists(st.frozensets(principals), max_size=4)
audiences = st.lists(st.frozensets(principals), max_size=3).map(tuple)


def test_reader_must_match_every_layer():
    assert allows(rule(["everyone"], ["group:hr"]), (ANA,))
    assert not allows(rule(["everyone"], ["group:hr"]), (BO,))


def test_groups_of_an_audience_are_not_pooled():
    assert not allows(rule(["group:hr"], ["group:legal"]), (ANA, BO))
    assert allows(rule(["group:hr", "group:legal"]), (ANA, BO))


def test_guest_in_a_group_still_lacks_everyone():
    guest = access.reader("ana@example.com", member=False, groups=GROUPS)
    assert not allows(rule(["everyone"], ["group:hr"]), (guest,))
    assert allows(rule(["anyone"]), (guest, STRANGER))


def test_nothing_stated_grants_nothing():
    assert not allows(rule(), (ANA,))
    assert not allows(rule([]), (ANA,))
    assert not allows(rule(["anyone"]), ())


@given(layers, st.frozensets(principals), audiences, st.frozensets(principals))
def test_another_layer_or_reader_never_widens_access(some, layer, audience, reader):
    if some and audience and not allows(rule(*some), audience):
        assert not allows(rule(*some, layer), audience)
        assert not allows(rule(*some), (*audience, reader))


@given(st.lists(layers, max_size=6), audiences)
def test_rulebook_agrees_with_each_of_its_rules(many, audience):
    rules = {str(n): rule(*each) for n, each in enumerate(many)}
    expected = {key for key, each in rules.items() if allows(each, audience)}
    assert access.Rulebook(rules).allowed(audience) == expected


@given(layers, layers)
def test_rules_share_an_id_only_if_they_are_equal(one, other):
    assert access.load_rule(access.dump_rule(rule(*one))) == rule(*one)
    assert (access.rule_id(rule(*one)) == access.rule_id(rule(*other))) == (set(one) == set(other))


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("hr-only/**", "hr-only/a/b.md"),
        ("hr-only/**", "HR-Only/pay.md"),
        ("hr-only", "hr-only/pay.md"),
        ("./hr-only/", "hr-only/pay.md"),
        ("hr-only/*", "hr-only/deep/pay.md"),
        ("hr-only\\**", "hr-only/pay.md"),
        ("**/secret.md", "secret.md"),
        ("*.secret.md", "a/b.secret.md"),
        ("[HR] pay/**", "[HR] pay/a.md"),
        ("gehälter/**", "geha\u0308lter/a.md"),
    ],
)
def test_restriction_covers_what_its_author_meant(pattern, path):
    policy = Policy(("everyone",), ((pattern, ("group:hr",)),))
    assert not allows(policy.rule_for(path), (COLLEAGUE,))
    assert allows(policy.rule_for("hr-only-not/open.md"), (COLLEAGUE,))
