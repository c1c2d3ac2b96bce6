---
name: Drift
"on":
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  drift:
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
      - name: Check for drift
        env:
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          KUBECONFIG_TEXT: ${{ secrets.PLAN_KUBECONFIG }}
        run: |
          (umask 077 && printenv KUBECONFIG_TEXT > "$KUBECONFIG")
          ansible-playbook batchops.scheduling.rollout --check -e kueue_import_probe_writes=false -e batchops_fail_on_drift=true
      - name: Show the summary
        if: always() && hashFiles('reports/summary.md') != ''
        run: cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: reports
          path: reports
