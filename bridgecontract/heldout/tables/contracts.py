"""From a table to its contract."""

from typing import Any

from bridgecontract.heldout.draft import Draft
from bridgecontract.heldout.measurements import measure
from bridgecontract.heldout.predictions import comparator_name
from bridgecontract.heldout.tables.bins import bins_of
from bridgecontract.heldout.tables.census import take_census
from bridgecontract.heldout.tables.guards import checked_ids, refuse_chosen_threshold
from bridgecontract.heldout.tables.reduction import Reduction
from bridgecontract.heldout.tables.request import Request
from bridgecontract.heldout.tables.sources import with_table
from bridgecontract.heldout.tables.table import Table
from bridgecontract.records.contract import ContractRecord


def contract_for(source: Any, request: Request) -> ContractRecord:
    options = request.options

    def build(table: Table) -> ContractRecord:
        hashing = table.start_hashing()
        bins = bins_of(table, request)
        census = take_census(table, request, bins)
        scored = census.scored
        name, groups = comparator_name(scored, options), scored.layout.group_names
        draft = Draft(scored.decision, options, comparator=name, groups=groups)
        refuse_chosen_threshold(table, request, census)
        ids = checked_ids(table, options.get("train_ids"))
        reduced = None if request.census_suffices else Reduction(table, request, census, bins)
        digest = hashing.result() if hashing else census.digest()
        measurements = measure(scored, draft, digest=digest, ids=ids, reduced=reduced)
        return draft.contract(measurements=measurements)

    rereads = not (request.census_suffices or request.bins_suffice) or "ids" in options
    return with_table(source, request.columns(), build, rereads=rereads)
