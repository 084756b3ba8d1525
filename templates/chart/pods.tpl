
{{- /*
A Deployment with config and imagePullSecrets applied, as OLM applies a Subscription's config.
It takes the context and the name of the Deployment's template.
*/}}
{{- define "CHART.configured" }}
  {{- $values := (index . 0).Values }}
  {{- $deployment := include (index . 1) (index . 0) | fromYaml }}
  {{- $config := $values.config | default dict | deepCopy }}
  {{- $hasResources := not (empty $config.resources) }}
  {{- include "CHART.tidy" $config }}
  {{- $pod := $deployment.spec.template.spec }}

  {{- range $metadata := list $deployment.metadata $deployment.spec.template.metadata }}
    {{- range $key, $value := $config.annotations }}
      {{- $annotations := $metadata.annotations | default dict }}
      {{- if not (hasKey $annotations $key) }}
        {{- $_ := set $metadata "annotations" (set $annotations $key $value) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- range $config.volumes }}
    {{- include "CHART.upsert" (list $pod "volumes" "name" .) }}
  {{- end }}
  {{- range $values.imagePullSecrets }}
    {{- include "CHART.upsert" (list $pod "imagePullSecrets" "name" (kindIs "map" . | ternary . (dict "name" .))) }}
  {{- end }}
  {{- include "CHART.appendMissing" (list $pod "tolerations" $config.tolerations) }}
  {{- with $config.nodeSelector }}
    {{- $_ := set $pod "nodeSelector" . }}
  {{- end }}
  {{- if hasKey $config "affinity" }}
    {{- include "CHART.affinity" (list $pod $config.affinity) }}
  {{- end }}

  {{- range $container := $pod.containers }}
    {{- include "CHART.variables" (list $container $config.env) }}
    {{- include "CHART.appendMissing" (list $container "envFrom" $config.envFrom) }}
    {{- $mounted := list }}
    {{- range $container.volumeMounts }}
      {{- $mounted = append $mounted .name }}
    {{- end }}
    {{- range $config.volumeMounts }}
      {{- include "CHART.upsert" (list $container "volumeMounts" (has .name $mounted | ternary "name" "mountPath") .) }}
    {{- end }}
    {{- if $hasResources }}
      {{- $_ := set $container "resources" $config.resources }}
    {{- end }}
  {{- end }}

  {{- /* Helm's YAML loses a few odd texts, and its JSON loses none. */}}
  {{- $yaml := toYaml $deployment | replace "<no value>" "" | trim }}
  {{- $isWhole := eq (printf "%s\n" $yaml | fromYaml | toJson) (toJson $deployment) }}
  {{- $isWhole | ternary $yaml (include "CHART.json" $deployment) }}
{{- end }}

{{- /* Spells the config as the API server stores it, since Argo CD shows any other spelling as a difference. */}}
{{- define "CHART.tidy" }}
  {{- range $item := concat (.env | default list) (.envFrom | default list) (.tolerations | default list) (.volumeMounts | default list) }}
    {{- range $key, $value := $item }}
      {{- if has $value (list "" false) }}
        {{- $_ := unset $item $key }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- range $part, $amounts := .resources }}
    {{- if not $amounts }}
      {{- $_ := unset $.resources $part }}
    {{- else if kindIs "map" $amounts }}
      {{- range $name, $amount := $amounts }}
        {{- $_ := set $amounts $name (include "CHART.quantity" $amount) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* A quantity in its largest whole unit: 0.5 is 500m, and 1024Mi is 1Gi. An unusual one stays as it is. */}}
{{- define "CHART.quantity" }}
  {{- $text := toJson . | trimAll "\"" }}
  {{- $number := regexFind "^[0-9]{1,9}(\\.[0-9]+)?" $text }}
  {{- $isBinary := hasSuffix "i" $text }}
  {{- $step := $isBinary | ternary 1024 1000 }}
  {{- $smaller := "" }}
  {{- $amount := 0.0 }}
  {{- range $unit := $isBinary | ternary (list "" "Ki" "Mi" "Gi" "Ti" "Pi") (list "m" "" "k" "M" "G" "T" "P") }}
    {{- if and $number (eq (print $number $unit) $text) }}
      {{- $amount = float64 $number }}
      {{- if and (ne $unit "m") (ne $amount (floor $amount)) (eq (mulf $amount $step) (floor (mulf $amount $step))) }}
        {{- $text = printf "%.0f%s" (mulf $amount $step) $smaller }}
      {{- end }}
    {{- else if and $amount (eq (divf $amount $step) (floor (divf $amount $step))) }}
      {{- $amount = divf $amount $step }}
      {{- $text = printf "%.0f%s" $amount $unit }}
    {{- end }}
    {{- $smaller = $unit }}
  {{- end }}
  {{- $text }}
{{- end }}

{{- /* Puts an item in place of its twin, or else last. It takes a map, the key of its list, the key to match by, and the item. */}}
{{- define "CHART.upsert" }}
  {{- $by := index . 2 }}
  {{- $new := index . 3 }}
  {{- $items := list }}
  {{- $isPlaced := false }}
  {{- range $item := get (index . 0) (index . 1) | default list }}
    {{- if and (not $isPlaced) (eq (get $item $by) (get $new $by)) }}
      {{- $item = $new }}
      {{- $isPlaced = true }}
    {{- end }}
    {{- $items = append $items $item }}
  {{- end }}
  {{- $_ := set (index . 0) (index . 1) ($isPlaced | ternary $items (append $items $new)) }}
{{- end }}

{{- /* It takes a map, the key of its list, and the items to add. */}}
{{- define "CHART.appendMissing" }}
  {{- range $item := index . 2 }}
    {{- $items := get (index $ 0) (index $ 1) | default list }}
    {{- if not (has ($item | toJson | fromJson) ($items | toJson | fromJsonArray)) }}
      {{- $_ := set (index $ 0) (index $ 1) (append $items $item) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Each part replaces its twin, an empty part erases it, and an empty whole erases all. It takes the pod and the affinity. */}}
{{- define "CHART.affinity" }}
  {{- $pod := index . 0 }}
  {{- $wanted := index . 1 }}
  {{- $affinity := dict }}
  {{- range $part := list "nodeAffinity" "podAffinity" "podAntiAffinity" }}
    {{- $rules := get (hasKey $wanted $part | ternary $wanted ($pod.affinity | default dict)) $part }}
    {{- if and $wanted $rules }}
      {{- $_ := set $affinity $part $rules }}
    {{- end }}
  {{- end }}
  {{- $_ := unset $pod "affinity" }}
  {{- with $affinity }}
    {{- $_ := set $pod "affinity" . }}
  {{- end }}
{{- end }}

{{- /* Sets variables, but never the one that names the operator's condition. It takes the container and the variables. */}}
{{- define "CHART.variables" }}
  {{- $container := index . 0 }}
  {{- $ofBundle := $container.env }}
  {{- $condition := dict }}
  {{- range $ofBundle }}
    {{- if eq .name "OPERATOR_CONDITION_NAME" }}
      {{- $condition = . }}
    {{- end }}
  {{- end }}
  {{- if deepEqual (last $ofBundle) $condition }}
    {{- $_ := set $container "env" (initial $ofBundle) }}
  {{- end }}
  {{- range append (index . 1 | default list) $condition }}
    {{- include "CHART.upsert" (list $container "env" "name" .) }}
  {{- end }}
  {{- range $container.env }}
    {{- if and (contains "$(" (.value | default "")) (not (has . $ofBundle)) }}
      {{- include "CHART.followReferences" (list $container .name) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /*
$(NAME) is filled in only from an earlier variable. This moves one behind the last that it refers to, together with
those in between that refer to it. It takes the container and the variable's name.
*/}}
{{- define "CHART.followReferences" }}
  {{- $container := index . 0 }}
  {{- $moving := list }}
  {{- $last := -1 }}
  {{- range $at, $variable := $container.env }}
    {{- if eq $variable.name (index $ 1) }}
      {{- $moving = list $variable }}
    {{- else if $moving }}
      {{- if contains (printf "$(%s)" $variable.name) (first $moving).value }}
        {{- $last = $at }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- $moving = list }}
  {{- $ordered := list }}
  {{- range $at, $variable := $container.env }}
    {{- $moves := eq $variable.name (index $ 1) }}
    {{- range $moving }}
      {{- $moves = or $moves (contains (printf "$(%s)" .name) ($variable.value | default "")) }}
    {{- end }}
    {{- if and $moves (le $at $last) }}
      {{- $moving = append $moving $variable }}
    {{- else }}
      {{- $ordered = append $ordered $variable }}
    {{- end }}
    {{- if eq $at $last }}
      {{- $ordered = concat $ordered $moving }}
    {{- end }}
  {{- end }}
  {{- $_ := set $container "env" $ordered }}
{{- end }}
