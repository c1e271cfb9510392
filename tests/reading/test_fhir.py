import copy
import gzip
import json
import random

import pytest

from personfit.errors import Refusal, TooLarge
from personfit.limits import Limits
from personfit.reading.answers import code_answers
from personfit.reading.fhir import parse_json, read_fhir
from personfit.responses import Column

URL = "https://example.org/Questionnaire/mood"
WORDS = ["Never", "Sometimes", "Always"]
CODES = ["3", "2", "1"]  # They look like numbers, and score the other way round.


def weighted(kind, score):
    return {"extension": [{"url": f"http://hl7.org/fhir/StructureDefinition/{kind}", "valueDecimal": score}]}


def coding(score):
    return {"code": CODES[score], "display": WORDS[score]}


FORM = {
    "resourceType": "Questionnaire",
    "id": "mood",
    "url": URL,
    "contained": [
        {
            "resourceType": "ValueSet",
            "id": "often",
            "compose": {
                "include": [{"concept": [coding(s) | weighted("ordinalValue", s) for s in range(3)]}]
            },
        }
    ],
    "item": [
        {
            "linkId": "a",
            "type": "choice",
            "code": [{"code": "111-1"}],
            "answerOption": [{"valueCoding": coding(s)} | weighted("ordinalValue", s) for s in range(3)],
        },
        {
            "linkId": "group",
            "type": "group",
            "item": [
                {
                    "linkId": "b",
                    "type": "choice",
                    "answerOption": [
                        {"valueCoding": coding(s) | weighted("itemWeight", s)} for s in range(3)
                    ],
                },
                {"linkId": "c", "type": "choice", "answerValueSet": "#often"},
            ],
        },
        {"linkId": "comment", "type": "string"},
    ],
}
SCORES = [[0, 1, 2], [2, -1, 0], [1, 1, 1]]


def response(name, scores, **changes):
    a, *others = [
        {"linkId": link, **({"answer": [{"valueCoding": coding(score)}]} if score >= 0 else {})}
        for link, score in zip("abc", scores, strict=True)
    ]
    return {
        "resourceType": "QuestionnaireResponse", "id": name, "status": "completed",
        "questionnaire": f"{URL}|1.0",
        "subject": {"reference": f"Patient/{name}"}, "authored": "2024-05-01",
        "item": [a, {"linkId": "group", "item": others}], **changes,
    }  # fmt: skip


def bundle(*resources):
    return {"resourceType": "Bundle", "entry": [{"resource": resource} for resource in resources]}


RESPONSES = [response(f"r{i}", scores) for i, scores in enumerate(SCORES)]
LINES = "\n".join(map(json.dumps, RESPONSES))
FROM_CSV = [Column(name=name, lowest=0, highest=2) for name in ("111-1", "b", "C")]


def scored(parsed, columns, **more):
    found = read_fhir(parsed, Limits(), columns=columns, **more)
    return code_answers([each.answers for each in found.responses], columns).tolist()


@pytest.mark.parametrize(
    ("content", "form"),
    [
        (LINES, json.dumps(FORM, indent=1)),
        (gzip.compress(LINES.encode(), mtime=0), json.dumps(FORM)),
        (json.dumps(RESPONSES), json.dumps(FORM)),
        (json.dumps(bundle(*RESPONSES, FORM, {"resourceType": "Patient"}), indent=1), None),
        (json.dumps([{**each, "contained": [FORM], "questionnaire": "#mood"} for each in RESPONSES]), None),
    ],
    ids=["ndjson", "gzip", "list", "bundle", "contained"],
)
def test_files_need_no_spec(desk, content, form):
    read = desk.read(content, dictionary=form)
    assert read.answers.tolist() == SCORES
    assert read.ids.to_pylist() == ["r0", "r1", "r2"]
    assert [column.labels for column in read.columns] == [WORDS] * 3


def test_withdrawn_responses_and_other_questionnaires_are_left_out_with_notes(desk):
    extra = [
        response("x", [0, 0, 0], status="entered-in-error"),
        response("y", [0, 0, 0], questionnaire="urn:other"),
    ]
    read = desk.read(json.dumps(bundle(*extra, *RESPONSES, FORM)))
    assert read.answers.tolist() == SCORES
    assert {"entered_in_error", "other_questionnaire"} <= desk.notes(read)


def test_a_model_from_fhir_needs_no_questionnaire_again(desk):
    saved = [Column.parse(c.model_dump_json()) for c in desk.read(LINES, dictionary=json.dumps(FORM)).columns]
    assert scored(bundle(*RESPONSES), saved) == SCORES
    assert scored(RESPONSES[1], saved) == [SCORES[1]]
    assert desk.read(json.dumps(RESPONSES[1]), columns=saved).answers.tolist() == [SCORES[1]]
    (first,) = read_fhir(RESPONSES[0], Limits(), columns=saved).responses
    assert (first.id, first.subject, first.authored) == ("r0", {"reference": "Patient/r0"}, "2024-05-01")
    with pytest.raises(Refusal, match="urn:other"):
        scored(response("y", [0, 0, 0], questionnaire="urn:other"), saved)
    with pytest.raises(Refusal, match="linkIds"):
        other = [{"linkId": "z", "answer": [{"valueInteger": 1}]}]
        scored({"resourceType": "QuestionnaireResponse", "item": other}, saved)


def test_a_model_from_a_table_scores_fhir_by_the_questionnaire():
    assert scored(RESPONSES, FROM_CSV, questionnaire=FORM) == SCORES
    shifted = [column.replace(lowest=1, highest=3) for column in FROM_CSV]
    with pytest.raises(Refusal, match="scored from 0 to 2"):
        scored(RESPONSES, shifted, questionnaire=FORM)
    assert (
        scored(RESPONSES, [column.replace(labels=WORDS) for column in shifted], questionnaire=FORM) == SCORES
    )
    with pytest.raises(Refusal, match="Questionnaire"):
        scored(RESPONSES, FROM_CSV[1:])


def test_two_answers_to_one_item_are_refused():
    twice = {**RESPONSES[0], "item": RESPONSES[0]["item"] * 2}
    with pytest.raises(Refusal, match="Response 1, column '111-1'"):
        scored(twice, FROM_CSV, questionnaire=FORM)


@pytest.mark.parametrize("depth", [65, 100_000])
def test_deep_nesting_is_refused(depth):
    assert parse_json("[" * 64 + "]" * 64, Limits())
    with pytest.raises(TooLarge):
        parse_json("[" * depth + "]" * depth, Limits())


def test_resources_of_the_wrong_shape_are_refused_and_nothing_else(desk):
    def places(node):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    rng, refused = random.Random(0), 0
    for _ in range(300):
        parsed = copy.deepcopy(bundle(FORM, *RESPONSES[:2]))
        for node, key in rng.sample(list(places(parsed)), 2):
            node[key] = rng.choice(
                [None, "", "x", "\ud800", 2.5, 10**30, float("inf"), True, [], [1], {}, [{}]]
            )
        for read in (desk.read, lambda document: scored(json.loads(document), FROM_CSV)):
            try:
                read(json.dumps(parsed))
            except Refusal:
                refused += 1
    assert 0 < refused < 600


@pytest.mark.parametrize(
    ("answers", "form", "total"),
    [
        ("uscore_QuestionnaireResponse-phq-9-example", "uscore_Questionnaire-phq-9-example", 12),
        ("uscore_QuestionnaireResponse-phq-9-example", "lhcforms_Questionnaire-phq9", 12),
        ("sdc_questionnaireresponse-PHQ9", "sdc_questionnaire-PHQ9", 10),  # It misstates its own as 13.
    ],
)
def test_published_examples_add_up(desk, shared, answers, form, total):
    folder = shared / "data/fhir"
    read = desk.read(folder / f"{answers}.json", dictionary=folder / f"{form}.json")
    assert read.answers.shape == (1, 9)
    assert read.answers.sum() == total


@pytest.mark.parametrize("above", ["// exported today", "# one\n# two", "```json"])
def test_text_above_the_json_is_named(desk, above):
    refusal = desk.refusal(f'{above}\n{{"resourceType": "QuestionnaireResponse"}}\n')
    assert "below a comment or a code fence" in refusal.detail


def test_one_bad_answer_among_few_does_not_drop_its_item(desk):
    answers = desk.ratings(8).tolist()
    answers[0][0] = float("inf")
    items = [[{"linkId": f"q{j}", "answer": [{"valueInteger": a}]} for j, a in enumerate(r)] for r in answers]
    given = [{"resourceType": "QuestionnaireResponse", "id": f"r{i}", "item": r} for i, r in enumerate(items)]
    assert "'q0'" in desk.refusal(json.dumps(given)).detail
