"""The tuned path against eleven `generate` calls a question: same model, prompts and threads.

Both sides return raw log-probabilities and hidden states. Loading, and a warm-up that holds the
tuned path's one check against a plain forward pass, are not timed.
"""

import torch

from backends.generation.choice import open_generator
from backends.generation.protocol import Generator, KeyedPrompt, Runtime, Sampling
from backends.loading import LoadedModel, load_model
from benchmarks.workload import Contender, parser, prepare, print_table, speed_up


def tuned(generator: Generator, requests: list[KeyedPrompt], sampling: Sampling) -> int:
    responses = generator.generate(requests, sampling)
    if any(response.details["path"] != "tuned" for response in responses):
        raise SystemExit("The tuned path does not serve this model.")
    return sum(each.token_count or 0 for response in responses for each in response.generations)


def stop_tokens(loaded: LoadedModel) -> list[int]:
    pieces = loaded.tokenizer.batch_decode([[token] for token in range(len(loaded.tokenizer))])
    return [loaded.tokenizer.eos_token_id, *(n for n, piece in enumerate(pieces) if "\n" in piece)]


def eleven_calls(
    loaded: LoadedModel, stops: list[int], requests: list[KeyedPrompt], sampling: Sampling
) -> int:
    count = 0
    for request in requests:
        inputs = loaded.tokenizer.apply_chat_template(
            request.messages, add_generation_prompt=True, return_tensors="pt"
        )
        for draw in range(sampling.draws + 1):
            output = loaded.model.generate(
                **inputs,
                do_sample=True,
                temperature=sampling.temperature(draw),
                top_k=0,
                top_p=1.0,
                max_new_tokens=sampling.max_tokens,
                eos_token_id=stops,
                output_logits=True,
                output_hidden_states=True,
                return_dict_in_generate=True,
            )
            count += len(output.logits) - (output.sequences[0, -1].item() in stops)
    return count


def main() -> None:
    flags = parser(__doc__, count=8)
    flags.add_argument("--rounds", type=int, default=2, help="how often the sides alternate")
    flags.add_argument("--dtype", default="float32", help="for both sides")
    options = flags.parse_args()
    settings, warm_up, questions = prepare(options)
    requests = [settings.request(question) for question in questions]
    torch.manual_seed(0)
    generator = open_generator(options.model, runtime=Runtime("cpu", options.dtype))
    plain = load_model(options.model, "AutoModelForCausalLM", device="cpu", dtype=options.dtype)
    stops = stop_tokens(plain)
    tuned(generator, [settings.request(question) for question in warm_up], Sampling(2, 0))
    eleven_calls(plain, stops, requests[:1], Sampling(2, 0))

    theirs, ours = Contender("eleven generate calls"), Contender("labelaudit")
    for turn in range(options.rounds):
        # The slow side answers each question once over the rounds, and ours all in each round.
        share = requests[turn :: options.rounds]
        with ours.timing(len(requests)):
            ours.tokens += tuned(generator, requests, settings.sampling)
        with theirs.timing(len(share)):
            theirs.tokens += eleven_calls(plain, stops, share, settings.sampling)
    print_table([theirs, ours])
    print(f"Speed-up over eleven generate calls: {speed_up(ours, theirs)}")


if __name__ == "__main__":
    main()
