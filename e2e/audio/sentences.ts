// Makes up sentences for the test voices to read.
//
// The lists have different prime lengths and all advance together, so a phrase comes back only after at
// least 13 sentences (about a minute), and a whole sentence only after 96,577.

const WHO = [
  'The tired baker',
  'A quiet neighbour',
  'My youngest cousin',
  'Our new dentist',
  'The village judge',
  'A cheerful sailor',
  'Her oldest friend',
  'The night porter',
  'One curious child',
  'That famous painter',
  'Your music teacher',
  'A lost shepherd',
  'The bus driver',
];
const DID = [
  'carried',
  'polished',
  'forgot about',
  'photographed',
  'borrowed',
  'measured',
  'wrapped up',
  'discovered',
  'quickly sold',
  'repaired',
  'argued over',
  'counted',
  'gently shook',
  'hid',
  'asked for',
  'weighed',
  'threw away',
];
const WHAT = [
  'seven copper kettles',
  'a box of yellow chalk',
  'the broken umbrellas',
  'twelve jars of honey',
  'some heavy wool blankets',
  'a pair of leather boots',
  'those shiny spoons',
  'five wooden ladders',
  'a basket of ripe plums',
  'the missing keys',
  'eight glass marbles',
  'a bundle of old maps',
  'three velvet cushions',
  'the garden tools',
  'a dozen fresh eggs',
  'several paper lanterns',
  'two rusty bicycles',
  'a sack of brown rice',
  'the silver whistles',
];
const WHERE = [
  'before the storm arrived',
  'behind the railway station',
  'early on Thursday morning',
  'while the soup was boiling',
  'near the frozen lake',
  'during the harvest fair',
  'under a crooked bridge',
  'just after midnight',
  'outside the public library',
  'when nobody was looking',
  'halfway up the mountain',
  'on the last day of June',
  'beside an empty fountain',
  'as the church bells rang',
  'in the middle of lunch',
  'along the northern coast',
  'without saying a word',
  'at the edge of the forest',
  'because the shop had closed',
  'on the way to school',
  'inside a narrow tunnel',
  'once the guests had gone',
  'across from the post office',
];

export function sentence(index: number): string {
  return `${[WHO, DID, WHAT, WHERE].map((phrases) => phrases[index % phrases.length]).join(' ')}.`;
}
