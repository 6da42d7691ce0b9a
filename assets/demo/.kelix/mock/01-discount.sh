#!/bin/sh
. .kelix/mock/tick.inc
echo "RATIONALE: T1 — integer arithmetic on cents"
cat >>cart.sh <<'END'

discount() {
  echo $(($1 * (100 - $2) / 100))
}
END
echo 'expect 900 "$(discount 1000 10)"' >tests/discount.test.sh
tick
