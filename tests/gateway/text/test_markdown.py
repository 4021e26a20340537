import pytest

from gateway.text.markdown import in_whatsapp_marks


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("It is **€4.50**, __today__ ~~only~~.", "It is *€4.50*, *today* ~only~."),
        ("***Hi*** and **a *b* c**", "_*Hi*_ and *a _b_ c*"),
        ("## Prices\n* Bread\n+ **Cake**\n- Tea", "*Prices*\n- Bread\n- *Cake*\n- Tea"),
        ("# **Hours**", "*Hours*"),
        ("See [our menu](https://a.example/menú_1_).", "See our menu (https://a.example/menú_1_)."),
        ("[a.example](https://a.example) <https://b.example>", "https://a.example https://b.example"),
        ("[Write](mailto:a@b.example)", "Write (a@b.example)"),
        ("¡**Sí**! Use ``a **b**``", "¡*Sí*! Use `a **b**`"),
    ],
)
def test_markdown_becomes_whatsapps_marks(written, sent):
    assert in_whatsapp_marks(written) == sent


@pytest.mark.parametrize(
    "text",
    [
        "*bold* _italic_ ~struck~ `code`",
        "https://a.example/__x__/?q=**y**&amp;z",
        "pkg/__init__.py, __init__.py and ana__b__c@a.example",
        "2**3**4, 5 * 3 and a ** b",
        "#1 in town\n+ 34 600 112 233",
        "```\n# **kept**\n```",
    ],
)
def test_other_text_stays(text):
    assert in_whatsapp_marks(text) == text
