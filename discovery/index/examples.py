"""Sentences that show what a model makes of tasks, of small talk, and of replies that only carry on."""

PROBES = (
    ("Will it rain in Oslo tomorrow?", "weather forecast: Get the forecast for a city for the next seven days."),
    ("refund the duplicate charge on order 1182", "create refund: Return all or part of a payment to the customer."),
    ("Merge these two PDFs and number the pages", "pdf tools: Split, merge, rotate and stamp PDF documents."),
    ("why is this SQL query so slow?", "query tuning: Read execution plans and choose indexes for a database."),
    ("Book a table for four at 8pm", "reserve restaurant: Make a reservation for a given time and party size."),
    ("How do I say 'good morning' in Korean?", "translate text: Translate text from one language to another."),
    ("open a pull request for my branch", "GitHub: Work with repositories, issues, reviews and pull requests."),
    ("I need a logo for my bakery", "generate image: Draw a picture or an icon from a written description."),
    ("Remind me to call the dentist on Friday", "add reminder: Create a reminder with a title and a due date."),
    ("what's NVDA trading at", "stock quote: Look up the latest price of a share by its ticker symbol."),
    ("The pod keeps restarting with CrashLoopBackOff", "kubernetes debugging: Diagnose failing cluster workloads."),
    ("Put on something calm while I cook", "play music: Start a song, an album or a playlist on a speaker."),
    ("Find me a cheap flight to Lima in March", "search flights: List fares between two airports on given dates."),
    ("tell the team that the release is delayed", "send message: Post a message to a chat channel or a person."),
    ("How many calories are in an avocado?", "nutrition facts: Get the energy, fat and protein of a food."),
    ("Turn this recording into subtitles", "transcribe audio: Convert speech to text, with timestamps."),
)
"""Pairs of a request and the description that serves it. No two pairs share a subject."""


def sentences(text: str) -> tuple[str, ...]:
    """The sentences between bars and line ends."""
    return tuple(sentence.strip() for line in text.strip().splitlines() for sentence in line.split("|"))


TASKS = (
    *(request for request, _ in PROBES),
    *sentences("""
    Can you help me find a good gift for my sister? | Could you check the status of my order?
    I would like to know the opening hours of the museum | Please show me the latest headlines
    What time is it in Tokyo? | Where am I right now? | What's on my calendar today? | Who directed that film?
    How old is the Eiffel Tower? | Who is the author of this paper? | What is my account balance?
    Tell me about the history of Portugal | Can you recommend a podcast about science? | Turn off the kitchen lights
    Summarise this article for me | Write a cover letter for this job | Fix the failing test | Deploy to staging
    List the files in this folder | Convert 30 miles to kilometres | Delete my account | What version is installed?
    I want to change my password | Can you give me some advice on saving money? | Make a chart of monthly sales
    Help me plan next quarter's roadmap | Review this code | Set an alarm for six | Let's play a game of chess
    I have a headache and a fever | Do you have any listings for flats near the station? | What does this word mean?
    """),
)

SMALL_TALK = sentences("""
    hi | hello there | hey, how's it going? | good morning | good evening to you | yo | howdy, friend
    how are you today? | how have you been lately? | is everything all right with you? | what's new with you?
    nice to meet you | are you there? | how is your day going | I hope you're doing well
    thanks | thank you so much | I really appreciate your help | cheers, that was great | I'm grateful for that
    you've been very helpful | thanks for the answer | well done, nice work | much obliged
    bye | see you later | good night | talk to you soon | I have to go now | it was good talking with you
    take care, have a nice day | that's all for now | farewell, until next time | I enjoyed our conversation
    haha | lol that's funny | wow | hmm, interesting | oh I see | sorry about that | never mind | no worries | cool
    who are you? | what's your name? | what should I call you? | do you go by a nickname? | tell me about yourself
    are you a real person? | am I talking to a robot? | are you an AI or a human being? | are you alive?
    who created you? | which company built you? | who wrote your software? | who designed this assistant?
    who is your boss? | do you work for someone? | do you work for me? | who do you report to?
    how old are you? | when is your birthday? | what year were you born? | what is your age
    where do you come from? | where do you live? | where were you born? | what's your home town?
    what do you do for fun? | do you have any hobbies? | how do you spend your spare time? | what are you into?
    do you have any pets? | are you a cat person or a dog person? | what kind of animals do you keep?
    what's your favourite colour? | do you like music? | do you have a family? | do you ever sleep or dream?
    do you have feelings? | are you happy? | do you love me? | will you be my friend? | you're so smart
    what's the meaning of life? | why are we here? | what is the purpose of our existence? | do you believe in fate?
    I'm bored | I'm feeling great today | I'm a bit tired | just saying hi | what a day | happy new year
""")

CONTINUATIONS = sentences("""
    yes | yes, do it | yes please | sure, go ahead | ok | okay, proceed | sounds good | that's right | confirmed
    no | no, the other one | the first one | the second option | both | continue | keep going | next
    try again | that didn't work | do it again | one more time | same for the rest | and the other?
    what about tomorrow? | make it shorter | undo that | go with your suggestion | here it is | why? | show me more
""")
