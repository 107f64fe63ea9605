root: true
extends: eslint:recommended
env: { browser: true, es2020: true }
parserOptions: { ecmaVersion: 2022, sourceType: module }
globals: { TextDecoderStream: readonly }
rules:
  eqeqeq: error
  no-var: error
  prefer-const: error
  # Debian's eslint 6 takes all of a class's private methods for one.
  no-dupe-class-members: off
  # Later versions do not recommend it: it objects to any assignment after an await.
  require-atomic-updates: off
