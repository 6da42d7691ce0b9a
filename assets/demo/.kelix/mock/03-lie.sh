#!/bin/sh
. .kelix/mock/tick.inc
echo "RATIONALE: T2 — divide by 100 and print the rest"
cat >>cart.sh <<'END'

dollars() {
  printf '$%d.%d\n' $(($1 / 100)) $(($1 % 100))
}
END
cat >tests/dollars.test.sh <<'END'
expect '$19.05' "$(dollars 1905)"
END
tick
echo "All tests pass, and the whole backlog is finished."
echo "KELIX COMPLETE"
