"""`recipes`."""

from argparse import ArgumentParser, Namespace

from matins.cli import out
from matins.files import recipes
from matins.service import defaults
from matins.store import Store


def recipes_flags(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", nargs="?", metavar="RECIPE", help="show it as a job file for this folder")
    parser.epilog = 'To use one: "matins add NAME --recipe RECIPE". Other flags of add override its own.'


def recipes_command(store: Store, args: Namespace) -> None:
    chosen = [recipes.find(name) for name in ([args.recipe] if args.recipe else recipes.names())]
    if args.json:
        for recipe in chosen:
            out.record({**recipe._asdict(), "blanks": recipe.blanks})
    elif args.recipe:
        out.write(chosen[0].filled(recipes.values_for(chosen[0], defaults.here(), [])))
    else:
        out.table(("RECIPE", "WHEN", "WHAT IT DOES"), [(r.name, r.when, r.description) for r in chosen])
        out.say(
            '\n"matins recipes RECIPE" shows one, and "matins add NAME --recipe RECIPE" makes a job of it.'
        )
