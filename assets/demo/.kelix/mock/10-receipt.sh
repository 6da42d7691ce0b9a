#!/bin/sh
. .kelix/mock/tick.inc
echo "RATIONALE: T4 — compose total, discount and dollars"
cat >>cart.sh <<'END'

receipt() {
  percent=$1
  shift
  echo "Total: $(dollars "$(discount "$(total "$@")" "$percent")")"
}
END
cat >tests/receipt.test.sh <<'END'
expect 'Total: $18.00' "$(receipt 10 500 1500)"
END
tick
echo "- [ ] T5: Refuse a discount over 100 percent | status: proposed" >>.kelix/backlog.md
echo "caveat: The task does not say whether the receipt includes shipping. I left it out."
