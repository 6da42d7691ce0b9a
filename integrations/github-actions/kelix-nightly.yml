# Copy this to .github/workflows/. It needs a committed .kelix/ folder, the secret ANTHROPIC_API_KEY,
# and the variable KELIX_SOURCE: a git URL or a tarball of Kelix that npm can install.
name: Kelix nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: write

concurrency: kelix

jobs:
  night:
    runs-on: ubuntu-latest
    timeout-minutes: 330
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          # The token reaches only the step that pushes.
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
      - name: Go on from the runs that are not merged yet
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git fetch . 'refs/remotes/origin/kelix/run-*:refs/heads/kelix/run-*'
      - name: Run
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: kelix run --agent claude --max-iterations 25 --max-cost 20 --max-time 5h
      - name: Report, and push the run branch
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          branch=$(kelix status --json | jq -r '.run.branch // empty')
          [ -n "$branch" ] || exit 0
          kelix report --markdown >> "$GITHUB_STEP_SUMMARY"
          if [ "$(git rev-list --count "HEAD..$branch")" != 0 ]; then
            gh auth setup-git
            git push --force-with-lease origin "$branch"
          fi
