"""Write amopt/keywords.py from the options' declarations: python .ci/write_keywords.py"""

from pathlib import Path
from typing import get_args

from amopt.model import settings
from amopt.model.options import choices
from amopt.model.spec import Kind, Spec

TARGET = Path(__file__).parent.parent / "amopt" / "keywords.py"
HEAD = '''"""The keywords of the public functions, for editors and type checkers.

Do not edit: .ci/write_keywords.py writes this file from the options' declarations.
"""

from typing import Any, Literal, TypedDict
'''
# name: (the classes that it extends, the options that it adds)
CLASSES = {
    "LoadKeywords": ([], [Kind]),
    "ReadKeywords": ([], [settings.ReadOptions]),
    "CoreKeywords": ([], [settings.CoreOptions]),
    "DesignKeywords": (
        ["LoadKeywords", "ReadKeywords", "CoreKeywords"],
        [Spec, settings.StepOptions, settings.RunOptions],
    ),
    "CompareKeywords": (["DesignKeywords"], [settings.CompareOptions]),
    "WiringKeywords": (["DesignKeywords"], [settings.WiringOptions]),
    "RunKeywords": (["LoadKeywords", "CoreKeywords"], [settings.RecallOptions]),
    "RecallKeywords": (["RunKeywords", "ReadKeywords"], []),
    "DamagedRecallKeywords": (["RecallKeywords"], [settings.DamageOptions]),
    "AnalyzeKeywords": (["RunKeywords"], [settings.AnalyzeOptions]),
    "DecomposeKeywords": (["ReadKeywords"], [settings.DecomposeOptions]),
    "ExportKeywords": (["LoadKeywords"], [settings.ExportOptions]),
}


def hint(annotation):
    """Options that are parsed from several forms, such as "4x3" or (4, 3), take anything."""
    if words := choices(annotation):
        return "Literal[" + ", ".join(f'"{word}"' for word in words) + "] | None"
    kinds = set(get_args(annotation) or [annotation]) - {type(None)}
    return f"{kinds.pop().__name__} | None" if kinds in [{bool}, {int}, {float}, {str}] else "Any"


def source():
    text, known = HEAD, {}
    for name, (bases, option_sets) in CLASSES.items():
        inherited = {key for base in bases for key in known[base]}
        fields = {key: field for own in option_sets for key, field in own.model_fields.items()}
        known[name] = inherited | fields.keys()
        lines = [
            f"    {k}: {hint(f.annotation)}\n" for k, f in fields.items() if k not in inherited
        ]
        text += f"\n\nclass {name}({', '.join(bases) or 'TypedDict'}, total=False):\n"
        text += "".join(lines) or "    pass\n"
    return text


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
