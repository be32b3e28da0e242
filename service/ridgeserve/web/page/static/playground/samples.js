// Random points from known shapes.

const NOISE = 0.25;

export const CURVES = {
  Wave: (x) => Math.sin(Math.PI * 1.5 * x),
  Bump: (x) => 1.8 * Math.exp(-14 * x * x) - 0.7,
  Step: (x) => (x < 0 ? -0.8 : 0.8),
  Line: (x) => 1.1 * x,
};

// Each gives the centre of a point of class `side` (−1 or 1), at `along` from 0 to 1.
export const SHAPES = {
  Moons: (side, along) => [
    side * (0.5 * Math.cos(Math.PI * along) - 0.25),
    side * (0.75 * Math.sin(Math.PI * along) - 0.14),
  ],
  Rings: (side, along) => [Math.cos, Math.sin].map((wave) => (side > 0 ? 0.22 : 0.72) * wave(2 * Math.PI * along)),
  Blobs: (side) => [0.32 * side + 0.18 * normal(), 0.28 * side + 0.22 * normal()],
  Checks: (side, along) => [1, side].map((sign) => 0.45 * sign * (along < 0.5 ? -1 : 1) + 0.14 * normal()),
};

export const clamp = (value, limit) => Math.min(Math.max(value, -limit), limit);

const normal = () => Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());

// One in each of `amount` equal stretches, so that no draw leaves a wide gap.
const spread = (amount) => Array.from({ length: amount }, (_, index) => (index + Math.random()) / amount);

export const curvePoint = (name, x) => [x, clamp(CURVES[name](x) + NOISE * normal(), 1.9)];

export const curvePoints = (name, amount) => spread(amount).map((along) => curvePoint(name, 1.96 * along - 0.98));

export const classPoint = (name, side, along) => [
  ...SHAPES[name](side, along).map((place) => clamp(place + 0.1 * normal(), 0.96)),
  side,
];

export const classPoints = (name, each) =>
  [1, -1].flatMap((side) => spread(each).map((along) => classPoint(name, side, along)));
