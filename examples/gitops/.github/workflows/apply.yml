---
name: Apply
"on":
  push:
    branches: [main]
permissions:
  contents: read
# One rollout at a time, and never one cancelled for a newer.
concurrency:
  group: clusters
  cancel-in-progress: false
jobs:
  apply:
    runs-on: ubuntu-latest
    environment: clusters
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
      - name: Roll out
        env:
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          KUBECONFIG_TEXT: ${{ secrets.APPLY_KUBECONFIG }}
        run: |
          (umask 077 && printenv KUBECONFIG_TEXT > "$KUBECONFIG")
          exec ansible-playbook batchops.scheduling.rollout
      # A cancelled step is killed after ten seconds, which may leave a queue on hold.
      - name: Clean up after a cancelled rollout
        if: cancelled()
        env:
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
        run: ansible-playbook batchops.scheduling.import -e kueue_import_state=recovered -e batchops_report_dir=reports/recovery
      - name: Show the summary
        if: always() && hashFiles('reports/summary.md') != ''
        run: cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: reports
          path: reports
