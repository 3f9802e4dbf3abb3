# Copy to .github/workflows/. It fails a pull request that changes or removes code which a
# memory cites, and marks the place. It needs no model, token or approval.
name: Memories

on: pull_request

permissions:
  contents: read

jobs:
  stale:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The base branch, and the commit where this one left it.
      - name: Install Carnet
        # Set this repository variable to the wheel or git URL that your team installs from.
        run: pipx install "${CARNET_SOURCE:?Set the repository variable CARNET_SOURCE}"
        env:
          CARNET_SOURCE: ${{ vars.CARNET_SOURCE }}
      - name: Name the memories that this branch makes stale
        run: carnet lint --base "origin/$GITHUB_BASE_REF"
