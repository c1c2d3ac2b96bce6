---
name: Plan
"on": pull_request
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: plan-${{ github.ref }}
  cancel-in-progress: true
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install
        run: |
          pip install --requirement requirements.txt
          ansible-galaxy collection install --requirements-file requirements.yml
      - name: Plan
        env:
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          KUBECONFIG_TEXT: ${{ secrets.PLAN_KUBECONFIG }}
        run: |
          (umask 077 && printenv KUBECONFIG_TEXT > "$KUBECONFIG")
          ansible-playbook batchops.scheduling.rollout --check --diff -e kueue_import_probe_writes=false
      - name: Show the summary
        if: always() && hashFiles('reports/summary.md') != ''
        run: cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: reports
          path: reports
      - name: Comment
        if: always() && hashFiles('reports/summary.md') != ''
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --body-file reports/summary.md --edit-last --create-if-none
