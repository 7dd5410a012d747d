# Try it: ebbtide plan examples/cluster --policy examples/policies/cel.yaml --diff
apiVersion: ebbtide.io/v1
kind: Policy
plugins:
  - name: cel
    settings:
      rules:
        - when: pod.ownerKind == 'Job' && pod.age < duration('2h')
          verdict: wait
          code: JobRunning
          message: jobs get two hours to finish before they are moved
        - when: pod.namespace.matches('^preview-[0-9]+$')
          verdict: allow
        - when: group.name.contains('web') && now.getHours('Europe/Berlin') in [18, 19, 20]
          code: EveningPeak
          message: web groups do not shrink from 18:00 to 21:00
