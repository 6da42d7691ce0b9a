tick() {
  sed "s/^- \[ \] $KELIX_TASK_ID:/- [x] $KELIX_TASK_ID:/" .kelix/backlog.md >backlog.new
  mv backlog.new .kelix/backlog.md
}
