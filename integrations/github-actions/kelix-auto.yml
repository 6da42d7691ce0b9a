# Copy this to .github/workflows/. It needs a committed .kelix/ folder, the secrets ANTHROPIC_API_KEY and KELIX_TOKEN,
# and the variable KELIX_SOURCE: a git URL or a tarball of Kelix that npm can install.
# KELIX_TOKEN is a token of yours or of an app. What a workflow's own token pushes starts no CI.
name: Kelix auto

on:
  schedule:
    - cron: "*/15 * * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two passes at once would do the same work.
concurrency: kelix-auto

jobs:
  pass:
    runs-on: ubuntu-latest
    timeout-minutes: 330
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install
        env:
          KELIX_SOURCE: ${{ vars.KELIX_SOURCE }}
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          # Ubuntu keeps the sandbox from making namespaces.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          npm install -g --install-links --allow-git=root "$KELIX_SOURCE" @anthropic-ai/claude-code
      - name: Make a pass
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GH_TOKEN: ${{ secrets.KELIX_TOKEN }}
        run: |
          git config user.name Kelix
          git config user.email kelix@localhost
          gh auth setup-git
          kelix auto --once --agent claude --max-cost 20 --max-time 5h
