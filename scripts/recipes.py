"""Prints docs/recipes.md, from the recipes themselves."""

from matins.files import recipes
from matins.files.recipes import project

OPENING = """\
# Recipes

A recipe is a job that comes ready made. In a git repository:

```sh
matins add morning --recipe recap --when "every weekday at 9am"
matins run morning
matins enable morning
```

`matins recipes` lists them. Any flag of `add` overrides the recipe's own, and `--net` adds to it. The job is then
an ordinary one, and an upgrade of matins does not change it. To keep it in your repository and rewrite it, save
`matins recipes RECIPE` as a [job file](files.md).

- A recipe that looks back does so to the start of its last ok run, and one week at first. With nothing new, it
  calls no model. A commit counts by its date, so one that reaches your clone after that date has been covered is
  left out. `review` asks the remote, and misses none.
- One that changes code leaves a [proposal](proposals.md), and never touches your checkout.
- One that reads what others wrote needs the [sandbox](sandbox.md).
- `ci-failures` and `issues` need `gh`, logged in so that the timer can use it. `issues` takes no comments, and no
  issue whose author cannot push.
"""
BLANKS = """\
## Blanks

`add` fills a recipe's blanks from the project's files, and prints what it chose. `--with` gives your own:

```text
matins add flaky --recipe flaky-tests --with test='make check'
```
"""
FOUND = """\
A `test` or `lint` target in the Makefile comes first, and then the first of these files that is there. A Node
project must have the script, and `pyproject.toml` must name pytest or ruff. The label is `matins`.
"""


def table(head, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


def page():
    every = [recipes.find(name) for name in recipes.names()]
    kinds = [[f"`{cell}`" if cell else "" for cell in (name, *row)] for name, row in project.KINDS.items()]
    parts = [
        OPENING,
        table(
            ["Recipe", "When", "What it does"],
            [[f"[{r.name}](#{r.name})", r.when, r.description] for r in every],
        ),
        BLANKS,
        table(["Blank", "Meaning"], [[f"`{name}`", meaning] for name, meaning in project.BLANKS.items()]),
        FOUND,
        table(["File", *(f"`{name}`" for name in list(project.BLANKS)[:4])], kinds),
        *(f"## {recipe.name}\n\n```markdown\n{recipe.text}```\n" for recipe in every),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")
