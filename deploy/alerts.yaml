# Example rules for Prometheus, whose scrape job is named footnote.
groups:
  - name: footnote
    rules:
      - alert: FootnoteDown
        expr: absent(up{job="footnote"} == 1) or max(footnote_catalog_up) == 0
        for: 2m
        annotations:
          summary: No replica is up, or none can reach the catalog.
      - alert: FootnoteIsDeaf
        expr: min(footnote_slack_up) == 0
        for: 5m
        annotations:
          summary: A replica cannot connect to Slack, or Slack refuses its token.
      - alert: FootnoteCannotUseAService
        expr: min by (service) (footnote_service_up{service!="slack"}) == 0
        for: 5m
        annotations:
          summary: A replica cannot use {{ $labels.service }}. `footnote doctor` says why.
      - alert: FootnoteQueueIsStuck
        expr: max(footnote_queue_age_seconds) > 120
        for: 2m
        annotations:
          summary: A question has waited for over two minutes.
      - alert: FootnoteErrors
        expr: sum(rate(footnote_answers_total{status="error"}[10m])) / sum(rate(footnote_answers_total[10m])) > 0.05
        for: 10m
        annotations:
          summary: Over 5% of questions end in an error.
      - alert: FootnoteFallsBack
        expr: sum by (step) (rate(footnote_fallbacks_total{step!="verify"}[10m])) / scalar(sum(rate(footnote_answers_total[10m]))) > 0.2
        for: 10m
        annotations:
          summary: The step {{ $labels.step }} falls back for over 20% of questions.
      - alert: FootnoteIsSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(footnote_step_seconds_bucket{step="total"}[10m]))) > 15
        for: 15m
        annotations:
          summary: One answer in twenty takes over 15 seconds.
      - alert: FootnoteSourceIsStale
        expr: max by (source) (footnote_source_age_seconds) > 86400 * 1.5
        for: 2h
        annotations:
          summary: The source {{ $labels.source }} has not been synced for a day and a half.
      - alert: FootnoteSourceIsWithheld
        expr: max by (source) (footnote_source_withheld) == 1
        annotations:
          summary: The permissions of {{ $labels.source }} are out of date, so nobody gets its pages.
      - alert: FootnoteIsStopped
        expr: max(footnote_stopped) == 1
        for: 4h
        annotations:
          summary: An admin stopped the bot, and nobody has started it again.
