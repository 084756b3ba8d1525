schema: olm.package
name: buoy
defaultChannel: stable
---
schema: olm.channel
package: buoy
name: stable
entries:
  - name: buoy.v1.0.0
---
schema: olm.bundle
package: buoy
name: buoy.v1.0.0
properties:
  - type: olm.package
    value: {packageName: buoy, version: 1.0.0}
  # The CSV, embedded so that the examples need no registry: one Deployment, whose account may list pods.
  - type: olm.bundle.object
    value:
      data: eyJhcGlWZXJzaW9uIjoib3BlcmF0b3JzLmNvcmVvcy5jb20vdjFhbHBoYTEiLCJraW5kIjoiQ2x1c3RlclNlcnZpY2VWZXJzaW9uIiwibWV0YWRhdGEiOnsibmFtZSI6ImJ1b3kudjEuMC4wIn0sInNwZWMiOnsidmVyc2lvbiI6IjEuMC4wIiwiaW5zdGFsbE1vZGVzIjpbeyJ0eXBlIjoiT3duTmFtZXNwYWNlIiwic3VwcG9ydGVkIjp0cnVlfV0sImluc3RhbGwiOnsic3RyYXRlZ3kiOiJkZXBsb3ltZW50Iiwic3BlYyI6eyJwZXJtaXNzaW9ucyI6W3sic2VydmljZUFjY291bnROYW1lIjoiYnVveSIsInJ1bGVzIjpbeyJhcGlHcm91cHMiOlsiIl0sInJlc291cmNlcyI6WyJwb2RzIl0sInZlcmJzIjpbImxpc3QiXX1dfV0sImRlcGxveW1lbnRzIjpbeyJuYW1lIjoiYnVveSIsInNwZWMiOnsic2VsZWN0b3IiOnsibWF0Y2hMYWJlbHMiOnsiYXBwIjoiYnVveSJ9fSwidGVtcGxhdGUiOnsibWV0YWRhdGEiOnsibGFiZWxzIjp7ImFwcCI6ImJ1b3kifX0sInNwZWMiOnsic2VydmljZUFjY291bnROYW1lIjoiYnVveSIsImNvbnRhaW5lcnMiOlt7Im5hbWUiOiJidW95IiwiaW1hZ2UiOiJpbWFnZXMuZXhhbXBsZS9idW95OjEuMC4wIn1dfX19fV19fX19
