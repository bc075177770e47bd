# What adapter.rules.default serves. A counter loses its suffix and becomes a rate over five minutes.
# Where two rules give one name, the later wins.
rules:
  # The kubelet's series, for pods and namespaces, without the prefix and without the pause container.
  - seriesQuery: &kubelet '{__name__=~"container_.*",namespace!="",pod!="",container!="POD"}'
    resources: &podsAndNamespaces
      overrides: { namespace: { resource: namespace }, pod: { resource: pod } }
    name: { matches: "^container_(.*)_seconds_total$" }
    metricsQuery: &containerRate 'sum by (<<.GroupBy>>) (rate(<<.Series>>{<<.LabelMatchers>>,container!="POD"}[5m]))'
  - seriesQuery: *kubelet
    seriesFilters: [{ isNot: "^container_.*_seconds_total$" }]
    resources: *podsAndNamespaces
    name: { matches: "^container_(.*)_total$" }
    metricsQuery: *containerRate
  - seriesQuery: *kubelet
    seriesFilters: [{ isNot: "^container_.*_total$" }]
    resources: *podsAndNamespaces
    name: { matches: "^container_(.*)$" }
    metricsQuery: 'sum by (<<.GroupBy>>) (<<.Series>>{<<.LabelMatchers>>,container!="POD"})'

  # Every other series that has a namespace, for each resource that one of its labels names.
  - seriesQuery: &others '{__name__!~"container_.*",namespace!=""}'
    seriesFilters: [{ isNot: "_total$" }]
    resources: &byLabel { template: "<<.Resource>>" }
    metricsQuery: "sum by (<<.GroupBy>>) (<<.Series>>{<<.LabelMatchers>>})"
  - seriesQuery: *others
    seriesFilters: [{ isNot: "_seconds_total" }]
    resources: *byLabel
    name: { matches: "^(.*)_total$" }
    metricsQuery: &rate "sum by (<<.GroupBy>>) (rate(<<.Series>>{<<.LabelMatchers>>}[5m]))"
  - seriesQuery: *others
    resources: *byLabel
    name: { matches: "^(.*)_seconds_total$" }
    metricsQuery: *rate
