"""Refusing the options that do not suit the kind of label."""

from nearwise.errors import InputError
from nearwise.options.declaration import CommandOptions
from nearwise.options.validation import SCORES, DecisionOptions
from nearwise.progress import option
from nearwise.tables.recipe import Recipe

_ONLY_FOR = {
    "classify": (*DecisionOptions.declared(), "class_weight", "classes", "proba", "scores", "votes"),
    "regress": ("interval",),
}


def check_task(options: CommandOptions, recipe: Recipe) -> None:
    """Refuse an option for classes where the label is a number, and the other way round."""
    other = "classify" if recipe.task == "regress" else "regress"
    given = options.as_given()
    unsuited = [option(name) for name in _ONLY_FOR[other] if given.get(name, False) is not False]
    if given.get("score") in SCORES[other]:
        unsuited.append(option("score", given["score"]))
    if unsuited:
        kinds = {"classify": "classes", "regress": "numbers"}
        raise InputError(
            f'{unsuited[0]} is for {kinds[other]}, and "{recipe.label}" holds {kinds[recipe.task]}. '
            f"Leave it out, or fit with {option('task', other)}."
        )
