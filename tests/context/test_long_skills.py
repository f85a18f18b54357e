import random
import re

import pytest
from markdown_it import MarkdownIt

from discovery.context import sections
from discovery.errors import InputError, NotFoundError


def test_an_excerpt_has_the_opening_and_the_fitting_sections_in_order(scored, manual):
    text = scored([manual]).discover("pdf=1 sign it, then add a watermark", budget=1600).text

    assert re.findall("^## (.*)", text, re.MULTILINE) == ["Watermarks", "Signing"]
    assert "Always keep the original." in text
    assert "left out, for load_capability: Installing | Merging | Splitting | Rotating | Encryption | Forms" in text


def test_a_request_that_fits_no_section_gets_the_first_ones_and_not_the_whole_budget(scored, manual):
    result = scored([manual]).discover("pdf=1 help me", budget=5000)

    assert "## Installing" in result.text
    assert result.tokens < 1400


def test_a_body_that_fits_is_given_whole(scored, manual):
    assert manual.content.strip() in scored([manual]).discover("pdf=1 watermark", budget=9000).text


def test_two_sure_skills_share_the_budget(scored, manual, skill):
    result = scored([manual, skill("twin", manual.content)]).discover("pdf=1 twin=1 watermarks")

    assert result.text.count("## Watermarks") == 2


def test_no_budget_cuts_inside_a_fence(scored, skill):
    code = "````python\n" + "# comment\n\n```\nrun(page)\n" * 60 + "````\n"
    engine = scored([skill("code", "Intro.\n\n" + "".join(f"## Page {n}\n\nText.\n\n{code}\n" for n in range(5)))])

    for budget in range(100, 3000, 50):
        text = engine.discover("code=1 run page 3", budget=budget).text
        assert text.count("````python") == text.count(code)
    assert code in text


def test_a_body_without_headings_is_cut_between_paragraphs(scored, skill):
    paragraphs = [f"Paragraph {n} says {'quokka' if n == 150 else 'little'} and ends here." * 3 for n in range(200)]

    text = scored([skill("flat", "\n\n".join(paragraphs))]).discover("flat=1 quokka", budget=1000).text

    assert all(part in text for part in (paragraphs[0], paragraphs[150], "[…]", "The rest is left out"))


def test_sections_are_found_in_a_script_without_spaces(scored, skill):
    body = "".join(
        f"## {title}\n\n{'这里是说明文字。' * 60}\n\n" for title in ["概述", *"甲乙丙丁戊己庚辛", "添加水印"]
    )

    assert "## 添加水印" in scored([skill("zh", body)]).discover("zh=1 请给文件添加水印", budget=1200).text


def test_parts_agree_with_a_markdown_parser():
    rng = random.Random(0)
    blocks = [
        "# A",
        "## B ##",
        "#no",
        "text " * 90,
        "```\n# c\n\nx\n```",
        "~~~\n```\n# d\n~~~",
        "```` md\n```\n# e\n````",
    ]
    blocks += ["- ```sh\n  # f\n\n  ```", "```not a fence```", "> ```\n> # g\n> ```", "```\n    ```\n# h\n```"]
    for _ in range(100):
        body = rng.choice(["\n\n", "\r\n\r\n"]).join(rng.choices(blocks, k=40)) + "\n"
        tokens = MarkdownIt().parse(body)

        parts = sections.split(body)

        assert "".join(part.text for part in parts) == body
        titles = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
        assert [part.title for at, part in enumerate(parts) if part.section == at and part.level] == titles
        cuts = {"".join(part.text for part in parts[:at]).count("\n") for at in range(len(parts))}
        assert not any(t.map[0] < cut < t.map[1] for t in tokens if t.type == "fence" for cut in cuts)


@pytest.mark.parametrize("heading", ["Set up", "## set UP", "set"])
def test_a_section_loads_with_its_subsections(make_engine, skill, heading):
    engine = make_engine([skill("guide", "# Guide\n## `Set` up\nOne.\n### Linux\nTwo.\n## Use\nThree.")])

    assert engine.load("guide", section=heading) == "## `Set` up\nOne.\n### Linux\nTwo.\n"


def test_an_unknown_section_lists_the_real_ones(make_engine, manual):
    with pytest.raises(NotFoundError, match=r"no section 'Scanning'.*Installing \| Merging"):
        make_engine([manual]).load("pdf", section="Scanning")


def test_bundled_files_are_listed_and_load(scored, write_skill, tmp_path):
    folder = write_skill(tmp_path, "report", "Writes reports.", "Fill in {baseDir}/forms/a.md").parent
    (folder / "forms").mkdir()
    (folder / "forms/a.md").write_text("Title:")
    engine = scored([tmp_path])

    text = engine.discover("report=1").text

    assert all(part in text for part in (f'folder="{folder}"', "Files: forms/a.md", f"Fill in {folder}/forms/a.md"))
    assert engine.load("report", file="forms/a.md") == "Title:"
    with pytest.raises(InputError, match="not both"):
        engine.load("report", section="x", file="forms/a.md")
