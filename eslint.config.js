import js from "@eslint/js";
import globals from "globals";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Files, targets and people write the page's text, so it is never parsed as markup.",
}));

export default [
  // The last two hold planted programs and their inputs.
  { ignores: ["target/", "**/target/", "test-results/", "tests/twins/", "tests/real/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      "no-restricted-properties": ["error", ...markupSinks],
    },
  },
  {
    files: ["www/**"],
    // A Worker has no import map.
    ignores: ["www/worker.js"],
    rules: {
      "no-restricted-imports": [
        "error",
        {
          patterns: [
            { regex: "^\\.", message: 'Write "www/...": a report has no folders to be relative to.' },
          ],
        },
      ],
    },
  },
  { files: ["tests/**", "*.config.js"], languageOptions: { globals: globals.node } },
];
