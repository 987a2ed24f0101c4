"""The groups that the detector tables are cut by."""

from itertools import product

from analysis.evidence import ALL, Context, Group
from analysis.evidence.groups import by_column


def by_system_and_dataset(context: Context) -> list[Group]:
    """The study, each system, each dataset, and each system on each of its datasets."""
    groups = [context.whole, *(g for g in context.groups[1:] if "length" not in g.keys)]
    if context.options.group != ALL:
        return groups
    population, names = context.gold.population, {group.name for group in groups}
    both = ([group for group in groups if column in group.keys] for column in ("system", "dataset"))
    for system, dataset in product(*both):
        members, name = system.members & dataset.members, f"{system.name} on {dataset.name}"
        smaller = min(population[system.members].sum(), population[dataset.members].sum())
        if 0 < population[members].sum() < smaller and name not in names:
            groups.append(Group(name, members, system.keys | dataset.keys))
    return groups


def by_system(context: Context) -> list[Group]:
    """The study, and each system if there are several."""
    return [context.whole, *(group for group in context.groups[1:] if "system" in group.keys)]


def systems(context: Context) -> list[Group]:
    """Each system under its own name, even if it is the only one, within the chosen subgroup."""
    whole = context.whole
    found = by_column(context.data.answers, context.gold.population & whole.members, "system")
    return [Group(x.name, x.members & whole.members, whole.keys | x.keys) for x in found]
