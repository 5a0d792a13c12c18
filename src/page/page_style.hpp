#pragma once

#include <string_view>

namespace stint::report {

// The curves' colours are from Okabe and Ito's set, which colour-blind readers can tell apart.
inline constexpr std::string_view page_style = R"css(
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1a1f27; --soft: #58616e; --rule: #dfe3e8;
  --cpu: #0072b2; --memory: #00875f; --gpu: #d55e00; --warn: #8f5600; --bad: #bb2530; --good: #0b7349; }
@media (prefers-color-scheme: dark) {
  :root { --page: #111418; --card: #1a1f26; --ink: #e6e9ee; --soft: #9ba5b3; --rule: #313944;
    --cpu: #56b4e9; --memory: #35c79a; --gpu: #f5934a; --warn: #e9b44c; --bad: #ff858c; --good: #55cf9a; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 2rem 1.25rem 3rem; max-width: 66rem; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.9rem; line-height: 1.2; }
h2 { margin: 2.2rem 0 .5rem; font-size: 1.15rem; }
h3 { margin: 0; font-size: .87rem; font-weight: 600; color: var(--soft); }
p { margin: 0; }
small, .kind, .about, dt { color: var(--soft); font-size: .87rem; font-weight: 400; }
.about { margin-bottom: .7rem; }
.tag { margin-left: .3rem; padding: 0 .55em; border: 1px solid; border-radius: 1em; font-size: .78rem; font-weight: 600;
  display: inline-block; color: var(--soft); }
.tag.measured { color: var(--good); }
.tag.estimated, .tag.mixed { color: var(--warn); }
.tag.failed { color: var(--bad); }
dl { display: flex; flex-wrap: wrap; gap: .4rem 1.8rem; margin: .9rem 0 1.4rem; }
dd { margin: 0; }
.card, details { background: var(--card); border: 1px solid var(--rule); border-radius: 8px; padding: .9rem 1.1rem; }
.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(13rem, 1fr)); gap: .7rem; }
.value { margin: .1rem 0 .3rem; font-size: 1.75rem; font-weight: 650; line-height: 1.2; }
.figures small { display: block; margin-top: .2rem; }
.waste { display: grid; grid-template-columns: 10.5rem 3.2rem 9rem 1fr; gap: 0 .9rem; align-items: center; }
.waste + .waste { margin-top: .6rem; padding-top: .6rem; border-top: 1px solid var(--rule); }
.waste strong { text-align: right; }
.waste small { display: block; }
.bar { height: .55rem; border-radius: .3rem; background: var(--rule); overflow: hidden; }
.bar i { display: block; height: 100%; background: var(--soft); }
.much .bar i { background: var(--warn); }
details + details { margin-top: .6rem; }
summary { cursor: pointer; font-weight: 650; }
summary small { margin-left: .6rem; }
figure { margin: 1rem 0 0; break-inside: avoid; }
figcaption { display: flex; flex-wrap: wrap; gap: .1rem 1.2rem; align-items: baseline; font-size: .87rem; }
figcaption b { min-width: 3.3rem; }
.total { --colour: var(--ink); } .cpu { --colour: var(--cpu); } .memory { --colour: var(--memory); }
.gpu { --colour: var(--gpu); } .limit { --colour: var(--soft); }
.stopped { --colour: var(--memory); } .broken { --colour: var(--gpu); } .idle { --colour: var(--soft); }
.key::before { content: ""; display: inline-block; width: 1rem; margin-right: .35rem; vertical-align: middle;
  border-top: 3px solid var(--colour); }
.key.limit::before { border-top: 2px dashed var(--colour); }
.plot { position: relative; height: 8.5rem; margin: .9rem 1rem 2.1rem 4.5rem; }
.plot svg { display: block; width: 100%; height: 100%; overflow: visible; }
.plot path { fill: none; vector-effect: non-scaling-stroke; }
.plot rect { fill: var(--colour); }
.plot .grid { stroke: var(--rule); }
.plot .mark, .plot .limit { stroke: var(--soft); stroke-dasharray: 5 4; }
.plot .line { stroke: var(--colour); stroke-width: 1.6; stroke-linejoin: round; }
.plot .band { fill: var(--colour); opacity: .2; }
.plot .total .band { opacity: .1; }
.plot span { position: absolute; white-space: nowrap; font-size: .75rem; color: var(--soft); }
.y { right: calc(100% + .5rem); transform: translateY(50%); }
.x { top: calc(100% + .3rem); transform: translateX(-50%); }
.table { overflow-x: auto; padding-block: .4rem; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .4rem 0 .4rem 1.1rem; text-align: right; white-space: nowrap; }
th { color: var(--soft); font-size: .87rem; font-weight: 600; }
td { border-top: 1px solid var(--rule); }
tr > :first-child { padding-left: 0; min-width: 7rem; text-align: left; white-space: normal; }
.when { width: 30%; min-width: 9rem; text-align: left; }
.share { width: 14%; min-width: 5rem; }
td .bar i { background: var(--cpu); }
.timeline { display: block; width: 100%; height: .7rem; background: var(--rule); fill: var(--cpu); }
ul.card { margin: 0; padding-left: 2rem; }
@media (max-width: 44rem) {
  .waste { grid-template-columns: 1fr 3.2rem 5rem; }
  .waste p { grid-column: 1 / -1; }
  .plot { margin-left: 3.3rem; }
  .x:nth-of-type(even) { display: none; }
}
)css";

} // namespace stint::report
