{{ include "upbeat.crd" (dict "root" . "path" "files/scalingrecords.upbeat.sh.yaml") }}
