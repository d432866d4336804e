// Plain JavaScript for the WebPPL models: the geometry, at its quickest, and the clock.
const input = JSON.parse(process.env.BENCHMARK_INPUT);
let started;
const seconds = () => process.cpuUsage(started).user / 1e6;

module.exports = {
  input: input,
  start: () => { started = process.cpuUsage(); },
  report: (draws) => console.log(JSON.stringify({ seconds: seconds(), draws: draws })),
  values: (marginal) => marginal.samples.map((sample) => sample.value),
  unit: (v) => { const length = Math.hypot(...v); return v.map((x) => x / length); },
  near: (v, w, theta) => v.reduce((sum, x, k) => sum + x * w[k], 0) > Math.cos(theta),
  matches: (vertices, theta) => {
    const cosine = Math.cos(theta);
    let count = 0;
    for (let i = 0; i < vertices.length; i++) {
      for (let j = 0; j < i; j++) {
        const v = vertices[i], w = vertices[j];
        count += (v[0] * w[0] + v[1] * w[1] + v[2] * w[2] > cosine) === input.adjacency[i][j];
      }
    }
    if (input.stopAtMatch && count === 105) {
      module.exports.report([]);
      process.exit(0);
    }
    return count;
  },
};
