"""What the pages for labelling and for naming share: a server, and in `page/` their scripts.

`connection.js` talks to the server, and `queue.js` runs the user's input in order. It expects each
page to have a `draw` in its `panel.js`, and a `complain` in its `state.js`.
"""
