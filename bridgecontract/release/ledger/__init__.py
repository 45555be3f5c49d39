"""The release ledger: an append-only, hash-chained history of contracts."""

from bridgecontract.release.ledger.findings import Findings
from bridgecontract.release.ledger.history import History
from bridgecontract.release.ledger.ledger import Ledger, history_of
from bridgecontract.release.ledger.lines import BrokenLedgerError

__all__ = ["BrokenLedgerError", "Findings", "History", "Ledger", "history_of"]
