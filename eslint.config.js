import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build/', 'build-*/', '**/dist/', '**/target/', '**/vendor/', '**/.venv/'] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-throw-literal': 'error',
      'no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  {
    // What runs in a browser ends in .js. Text from users stays text there.
    files: ['**/*.js'],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
          property,
          message: 'Use textContent, or build elements.',
        })),
      ],
    },
  },
  { files: ['**/*.mjs'], languageOptions: { globals: globals.node } },
  // Tests hand functions to Chromium, which runs them in the page.
  { files: ['tests/e2e/**/*.mjs'], languageOptions: { globals: { window: 'readonly', document: 'readonly' } } },
];
