
{{- /* What the values come to, as YAML. The other templates test these. */}}
{{- define "CHART.settings" }}
  {{- $own := .Release.Namespace }}
  {{- $watched := list }}
  {{- $watch := "all" }}
  {{- if kindIs "slice" .Values.watch }}
    {{- $watched = .Values.watch | uniq | sortAlpha }}
    {{- $watch = "others" }}
  {{- else if eq .Values.watch "own" }}
    {{- $watched = list $own }}
  {{- end }}
  {{- $others := without $watched $own }}
  {{- if has $own $watched }}
    {{- $watch = empty $others | ternary "own" "own-and-others" }}
  {{- end }}
  {{- $certificates := .Values.certificates.provider }}
  {{- if eq $certificates "cert-manager" }}
    {{- $certificates = empty .Values.certificates.issuerRef | ternary "own-issuer" "issuer-ref" }}
  {{- end }}
  {{- $shared := eq (toString .Values.shared.install) "auto" | ternary .Values.crds.install .Values.shared.install }}
watch: {{ $watch }}
watched: {{ toJson $watched }}
others: {{ toJson $others }}
certificates: {{ $certificates }}
userRoles: {{ .Values.access.aggregate | ternary "aggregated" "separate" }}
apis: {{ .Values.access.apis | default list | uniq | toJson }}
shared: {{ $shared }}
suffix: {{ $shared | ternary "" (print "-" $own) | quote }}
{{- end }}

{{- /* Fails on values that cannot work. It takes the context, the supported install modes, and those as values of watch. */}}
{{- define "CHART.check" }}
  {{- $root := index . 0 }}
  {{- $settings := include "CHART.settings" $root | fromYaml }}
  {{- range list "all" "own" }}
    {{- if and (kindIs "slice" $root.Values.watch) (has . $settings.watched) }}
      {{- fail (printf "in a list, watch: %s would be a namespace's name; write it alone, with no brackets" .) }}
    {{- end }}
  {{- end }}
  {{- $modes := list }}
  {{- if eq $settings.watch "all" }}
    {{- $modes = list "AllNamespaces" }}
  {{- else if gt (len $settings.watched) 1 }}
    {{- $modes = list "MultiNamespace" }}
  {{- else if $settings.others }}
    {{- $modes = list "SingleNamespace" }}
  {{- else if not $settings.watched }}
    {{- fail (printf "watch lists no namespace; set it to one of: %s" (index . 2)) }}
  {{- end }}
  {{- if has $root.Release.Namespace $settings.watched }}
    {{- $modes = append $modes "OwnNamespace" }}
  {{- end }}
  {{- range $modes }}
    {{- if not (has . (index $ 1)) }}
      {{- fail (printf "watch: %v needs the install mode %s, which this operator lacks; set it to one of: %s" $root.Values.watch . (index $ 2)) }}
    {{- end }}
  {{- end }}
  {{- $certificates := $root.Values.certificates }}
  {{- if and $certificates.issuerRef (ne $certificates.provider "cert-manager") }}
    {{- fail "certificates.issuerRef is only for the cert-manager provider" }}
  {{- end }}
  {{- if eq $certificates.provider "manual" }}
    {{- $encoded := include "CHART.caBundle" $root }}
    {{- $pem := b64dec $encoded }}
    {{- if or (not $pem) (ne (b64enc $pem) $encoded) (contains "PRIVATE KEY-----" $pem) }}
      {{- fail "the manual provider needs certificates.caBundle: the CA's certificate with no private key, as PEM or as base64 of PEM" }}
    {{- end }}
  {{- else if $certificates.caBundle }}
    {{- fail "certificates.caBundle is only for the manual provider" }}
  {{- end }}
{{- end }}

{{- /* The CA's certificate as base64 of PEM. */}}
{{- define "CHART.caBundle" }}
  {{- $given := .Values.certificates.caBundle | default "" }}
  {{- contains "-----BEGIN" $given | ternary (b64enc $given) (nospace $given) }}
{{- end }}

{{- /*
Prints something if objects of a kind are to be installed. It takes the context and group/version/Kind.
With no cluster to ask, Helm knows no kinds at all, not even Deployment, and nothing is left out.
*/}}
{{- define "CHART.served" }}
  {{- $root := index . 0 }}
  {{- $apis := $root.Capabilities.APIVersions }}
  {{- if eq (toString $root.Values.extras.install) "auto" }}
    {{- if or ($apis.Has (index . 1)) (not ($apis.Has "apps/v1/Deployment")) }}true{{ end }}
  {{- else if $root.Values.extras.install }}true
  {{- end }}
{{- end }}

{{- /* The end of a name that must differ for each release. It takes a list of what the name stands for. */}}
{{- define "CHART.hash" }}
  {{- printf "%s\x00" (join "\x00" .) | sha256sum | trunc 10 }}
{{- end }}

{{- /*
A sorted JSON list, escaped for use within double quotes. It takes the context and the items.
An item is repeated for each other watched namespace if it has <namespace>, and for each of access.apis if it has <api>.
*/}}
{{- define "CHART.list" }}
  {{- $settings := include "CHART.settings" (first .) | fromYaml }}
  {{- $items := list }}
  {{- range $item := rest . }}
    {{- range $namespace := contains "<namespace>" $item | ternary $settings.others (list "") }}
      {{- range $api := contains "<api>" $item | ternary $settings.apis (list "") }}
        {{- $items = append $items ($item | replace "<namespace>" $namespace | replace "<api>" $api) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- $items | sortAlpha | toJson | toJson | trimAll "\"" }}
{{- end }}

{{- /* The 64-bit FNV-1a hash by which OLM labels the roles of an API, in two halves so that nothing overflows. */}}
{{- define "CHART.fnv" }}
  {{- $high := 0xcbf29ce4 }}
  {{- $low := 0x84222325 }}
  {{- range $at := until (len .) }}
    {{- range $bit := list 1 2 4 8 16 32 64 }}
      {{- if mod (div (index $ $at) $bit) 2 }}
        {{- $low = eq (mod (div $low $bit) 2) 0 | ternary (add $low $bit) (sub $low $bit) }}
      {{- end }}
    {{- end }}
    {{- $high = mod (add (mul $high 0x1b3) (mul $low 0x100) (div (mul $low 0x1b3) 0x100000000)) 0x100000000 }}
    {{- $low = mod (mul $low 0x1b3) 0x100000000 }}
  {{- end }}
  {{- printf "%x%08x" $high $low }}
{{- end }}

{{- /* JSON that YAML reads back unchanged, for which a few more characters need an escape. */}}
{{- define "CHART.json" }}
  {{- $json := toJson . }}
  {{- range regexFindAll "[\\x{7f}-\\x{9f}\\x{feff}\\x{fffe}\\x{ffff}]" $json -1 | uniq }}
    {{- $json = replace . (printf "%+q" . | trimAll "\"") $json }}
  {{- end }}
  {{- $json }}
{{- end }}
